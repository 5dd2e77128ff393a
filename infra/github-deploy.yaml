AWSTemplateFormatVersion: "2010-09-09"
Description: Lets one environment of one GitHub repository deploy one Hookbook stack, with no stored key

# GitHub's job may only ask CloudFormation to change the stack. CloudFormation then acts as StackRole, which reaches
# that stack's resources by their names, and can make no role that exceeds Boundary. A role that exists is bounded only
# once you have deployed by hand with the parameter PermissionsBoundary, so do that before the job first runs.
# Whoever can deploy code can, through that code, read the stack's table and secrets.

Parameters:
  Repository:
    Description: The owner and the name, as they stand after "repo:" in the subject of the repository's OIDC tokens.
    Type: String
    AllowedPattern: "[^/*?: ]+/[^/*?: ]+"
  Environment:
    Description: The GitHub environment whose jobs may deploy.
    Type: String
    AllowedPattern: "[^*?:]+"
  Stack:
    Description: The name of the Hookbook stack. CloudFormation would cut a longer one short in the names that it makes.
    Type: String
    AllowedPattern: "[a-zA-Z][a-zA-Z0-9-]*"
    MaxLength: 20
  CreateProvider:
    Description: An account can have GitHub as an identity provider only once.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  DomainName:
    Description: The stack's own parameter of this name, if it has one.
    Type: String
    Default: ""
  HostedZoneId:
    Description: The stack's own parameter of this name, if it has one.
    Type: String
    Default: ""

Conditions:
  NewProvider: !Equals [!Ref CreateProvider, "true"]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasZone: !Not [!Equals [!Ref HostedZoneId, ""]]

Resources:
  Provider:
    Type: AWS::IAM::OIDCProvider
    Condition: NewProvider
    DeletionPolicy: Retain # Other roles may have come to use it.
    UpdateReplacePolicy: Retain
    Properties:
      Url: https://token.actions.githubusercontent.com
      ClientIdList: [sts.amazonaws.com]

  # Old zips stay, since a failed update goes back to them.
  Bucket:
    Type: AWS::S3::Bucket

  DeployRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRoleWithWebIdentity
            Principal:
              Federated: !If [NewProvider, !Ref Provider, !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com"]
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Sub repo:${Repository}:environment:${Environment}
      Policies:
        - PolicyName: deploy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [cloudformation:CreateChangeSet]
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${Stack}/*
                # Otherwise the job could use a stronger role that someone has once given the stack.
                Condition:
                  StringEquals:
                    cloudformation:RoleArn: !GetAtt StackRole.Arn
              - Effect: Allow
                Action:
                  - cloudformation:DescribeChangeSet
                  - cloudformation:ExecuteChangeSet
                  - cloudformation:DescribeStacks
                  - cloudformation:DescribeStackEvents
                  - cloudformation:DescribeEvents
                  - cloudformation:GetTemplateSummary
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${Stack}/*
              - Effect: Allow
                Action: [cloudformation:CreateChangeSet]
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:aws:transform/Serverless-2016-10-31
              - Effect: Allow
                Action: [iam:PassRole]
                Resource: !GetAtt StackRole.Arn
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:AbortMultipartUpload, s3:ListBucket]
                Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
              # For `hookbook config push`: the settings, and the rules that the books are kept by.
              - Effect: Allow
                Action: [ssm:GetParametersByPath, ssm:PutParameter]
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${Stack}/config
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${Stack}/config/*
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-Table-*
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["C"]

  StackRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: cloudformation.amazonaws.com}}]
      Policies:
        - PolicyName: stack
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [cloudformation:CreateChangeSet]
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:aws:transform/Serverless-2016-10-31
              # CloudFormation keeps this role for a deploy by hand too, whose zips are in SAM's own bucket.
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion]
                Resource:
                  - !Sub ${Bucket.Arn}/*
                  - !Sub arn:${AWS::Partition}:s3:::aws-sam-cli-managed-default-samclisourcebucket-*/*
              # It cannot delete the table.
              - Effect: Allow
                Action:
                  - dynamodb:CreateTable
                  - dynamodb:UpdateTable
                  - dynamodb:UpdateContinuousBackups
                  - dynamodb:UpdateTimeToLive
                  - dynamodb:Describe*
                  - dynamodb:GetResourcePolicy
                  - dynamodb:ListTagsOfResource
                  - dynamodb:TagResource
                  - dynamodb:UntagResource
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-Table-*
              - Effect: Allow
                Action: [sqs:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Stack}-ReceiptQueue-*
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Stack}-NoticeQueue-*
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Stack}-DeadLetters-*
              - Effect: Allow
                Action: [lambda:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-ReceiverFunction-*
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-WorkerFunction-*
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-SchedulerFunction-*
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-CourierFunction-*
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-ApiFunction-*
              - Effect: Allow
                Action: [lambda:CreateEventSourceMapping, lambda:UpdateEventSourceMapping, lambda:DeleteEventSourceMapping]
                Resource: "*"
                Condition:
                  ArnLike:
                    lambda:FunctionArn:
                      - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-WorkerFunction-*
                      - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-CourierFunction-*
              - Effect: Allow
                Action: [lambda:TagResource, lambda:UntagResource, lambda:ListTags]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:*
              - Effect: Allow
                Action: [events:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Stack}-SchedulerFunctionEveryMinute-*
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Stack}-ReceiverFunctionRefresh-*
              - Effect: Allow
                Action: [sns:*]
                Resource: !Sub arn:${AWS::Partition}:sns:${AWS::Region}:${AWS::AccountId}:${Stack}-AlarmTopic-*
              - Effect: Allow
                Action: [cloudwatch:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${Stack}-*
                  - !Sub arn:${AWS::Partition}:cloudwatch::${AWS::AccountId}:dashboard/${Stack}-${AWS::Region}
              - Effect: Allow
                Action: [logs:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/hookbook/${Stack}/*
                  - !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/aws/vendedlogs/hookbook/${Stack}/*
              - Effect: Allow
                Action:
                  - iam:CreateRole
                  - iam:PutRolePermissionsBoundary
                  - iam:PutRolePolicy
                  - iam:DeleteRolePolicy
                  - iam:AttachRolePolicy
                  - iam:DetachRolePolicy
                Resource:
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-ReceiverRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-WorkerRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-SchedulerRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-CourierRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-ApiRole-*
                Condition:
                  StringEquals:
                    iam:PermissionsBoundary: !Ref Boundary
              - Effect: Allow
                Action: [iam:GetRole, iam:GetRolePolicy, iam:List*, iam:TagRole, iam:UntagRole, iam:DeleteRole, iam:PassRole]
                Resource:
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-ReceiverRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-WorkerRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-SchedulerRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-CourierRole-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-ApiRole-*
              - Effect: Allow
                Action:
                  - iam:CreatePolicy
                  - iam:CreatePolicyVersion
                  - iam:DeletePolicy
                  - iam:DeletePolicyVersion
                  - iam:GetPolicy
                  - iam:GetPolicyVersion
                  - iam:List*
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${Stack}-BookkeepingPolicy-*
              # An API's ARN has a random id and no name, so this reaches every API in the region.
              - Effect: Allow
                Action: [apigateway:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}::/apis*
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}::/tags/*
              - !If
                - HasDomain
                - Effect: Allow
                  Action: [apigateway:*, iam:CreateServiceLinkedRole]
                  Resource:
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}::/domainnames
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}::/domainnames/${DomainName}
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}::/domainnames/${DomainName}/*
                    - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/ops.apigateway.amazonaws.com/*
                - !Ref AWS::NoValue
              - !If
                - HasZone
                - Effect: Allow
                  Action: [route53:GetHostedZone, route53:ListResourceRecordSets, route53:ChangeResourceRecordSets]
                  Resource: !Sub arn:${AWS::Partition}:route53:::hostedzone/${HostedZoneId}
                  Condition:
                    ForAllValues:StringEquals:
                      route53:ChangeResourceRecordSetsNormalizedRecordNames: [!Ref DomainName]
                - !Ref AWS::NoValue
              # These cannot be limited to a resource. Most are for the gateway's access log.
              - Effect: Allow
                Action:
                  - logs:CreateLogDelivery
                  - logs:GetLogDelivery
                  - logs:UpdateLogDelivery
                  - logs:DeleteLogDelivery
                  - logs:ListLogDeliveries
                  - logs:PutResourcePolicy
                  - logs:Describe*
                  - lambda:GetEventSourceMapping
                  - cloudwatch:DescribeAlarms
                  - route53:GetChange
                  - route53:ListHostedZones
                Resource: "*"

  Boundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: The most that any function of the stack may do
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
              - dynamodb:ConditionCheckItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-Table-*
          - Effect: Allow
            Action: [sqs:SendMessage, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
            Resource:
              - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Stack}-ReceiptQueue-*
              - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Stack}-NoticeQueue-*
          - Effect: Allow
            Action: [ssm:GetParametersByPath]
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${Stack}/*
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/hookbook/${Stack}/*
          - Effect: Allow
            Action: [events:PutEvents]
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/*
          # The keys that AWS manages allow this by their own policies, which a boundary might cut short.
          - Effect: Allow
            Action: [kms:Decrypt]
            Resource: "*"
            Condition:
              ForAnyValue:StringLike:
                kms:ResourceAliases: [alias/aws/*]

Outputs:
  DeployRole:
    Description: The GitHub variable DEPLOY_ROLE
    Value: !GetAtt DeployRole.Arn
  StackRole:
    Description: The GitHub variable STACK_ROLE
    Value: !GetAtt StackRole.Arn
  Bucket:
    Description: The GitHub variable BUCKET
    Value: !Ref Bucket
  Boundary:
    Description: The Hookbook stack's parameter PermissionsBoundary
    Value: !Ref Boundary
