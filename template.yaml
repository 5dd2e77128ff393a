AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Hookbook, a webhook receiver that keeps the books

Metadata:
  cfn-lint:
    config:
      # It holds the empty default of CertificateArn against a resource that is then not made.
      ignore_checks: [W1030]

Parameters:
  AlarmEmail:
    Description: Where alarms are sent. AWS first mails a link to confirm the address.
    Type: String
    Default: ""
  Architecture:
    Description: Give sam build the same value.
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  ExistingTable:
    Description: A restored table, to use in place of a new one. The policies in infra/ reach it only if its name begins with the stack's and then -Table-.
    Type: String
    Default: ""
  WarmWriteUnits:
    Description: Write units a second that the table can take at once. 0 keeps DynamoDB's 4000; more is paid for once.
    Type: String
    Default: "0"
    AllowedPattern: 0|[4-9][0-9]{3}|[1-9][0-9]{4,}
    ConstraintDescription: must be 0, or at least 4000 and at least what the table has now
  EnqueueBeforeReply:
    Description: A fallback, if the sweeper keeps having to rescue events. It adds one call to each reply.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  EventBusName:
    Description: The one EventBridge bus that destinations may name.
    Type: String
    Default: default
  DoorRate:
    Description: Deliveries a second. Beyond it the gateway answers 429, and providers retry.
    Type: Number
    Default: 500
    MinValue: 1
  ReadRate:
    Description: Requests a second to the read API.
    Type: Number
    Default: 50
    MinValue: 1
  WorkerConcurrency:
    Description: How many workers may run at once.
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
  CourierConcurrency:
    Description: Each courier sends up to ten notices at once.
    Type: Number
    Default: 3
    MinValue: 2
    MaxValue: 1000
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 90, 180, 365]
  DomainName:
    Description: A name of your own, such as hooks.example.com, so that the URL which a provider calls outlives this stack.
    Type: String
    Default: ""
    AllowedPattern: ([a-z0-9-]+(\.[a-z0-9-]+)+)?
    ConstraintDescription: must be a host name in lower case, with no https:// and no path
  CertificateArn:
    Description: An issued certificate for DomainName, from Certificate Manager in this region.
    Type: String
    Default: ""
  HostedZoneId:
    Description: The Route 53 zone in which to point DomainName here. Without one, make a CNAME to the output DomainTarget.
    Type: String
    Default: ""
  PermissionsBoundary:
    Description: The ARN of a policy that no role of this stack may exceed. A deploy by infra/github-deploy.yaml needs its own.
    Type: String
    Default: ""

Rules:
  DomainNeedsCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs a CertificateArn

Conditions:
  InChina: !Equals [!Ref "AWS::Partition", aws-cn]
  InGovCloud: !Equals [!Ref "AWS::Partition", aws-us-gov]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasDomainRecord: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  NewTable: !Equals [!Ref ExistingTable, ""]
  Warm: !Not [!Equals [!Ref WarmWriteUnits, "0"]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    Environment:
      Variables:
        HOOKBOOK_STACK: !Ref AWS::StackName
        HOOKBOOK_TABLE: !If [NewTable, !Ref Table, !Ref ExistingTable]
        HOOKBOOK_QUEUE_URL: !Ref ReceiptQueue
        HOOKBOOK_NOTICE_QUEUE_URL: !Ref NoticeQueue
        HOOKBOOK_PARAMETERS: !Sub /hookbook/${AWS::StackName}

Resources:
  # The table and the queues. docs/table.md explains the key prefixes that the roles are limited to.

  Table:
    Type: AWS::DynamoDB::Table
    Condition: NewTable
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      WarmThroughput: !If [Warm, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref "AWS::NoValue"]
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: l, AttributeType: S}
        - {AttributeName: w, AttributeType: "N"}
        - {AttributeName: sj, AttributeType: S}
        - {AttributeName: r, AttributeType: "N"}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: lists
          KeySchema: [{AttributeName: l, KeyType: HASH}, {AttributeName: w, KeyType: RANGE}]
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [t, c, r, o]}
          WarmThroughput: !If [Warm, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref "AWS::NoValue"]
        - IndexName: timeline
          KeySchema: [{AttributeName: sj, KeyType: HASH}, {AttributeName: r, KeyType: RANGE}]
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [c]}
          WarmThroughput: !If [Warm, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref "AWS::NoValue"]

  ReceiptQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360 # Six times the timeout of the function that drains it.
      SqsManagedSseEnabled: true
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 6}

  NoticeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180 # Six times the timeout of the function that drains it.
      SqsManagedSseEnabled: true
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 6}

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # The gateway. Reads have throttles of their own, but share the account's concurrent executions with the receiver.

  Gateway:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    DependsOn: [DoorRoute, ReadRoute, HealthRoute]
    Properties:
      ApiId: !Ref Gateway
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref DoorRate, ThrottlingBurstLimit: 1000}
      RouteSettings:
        GET /api/{proxy+}: {ThrottlingRateLimit: !Ref ReadRate, ThrottlingBurstLimit: !Ref ReadRate}
        GET /healthz: {ThrottlingRateLimit: 5, ThrottlingBurstLimit: 10}
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route and not the path, which can hold a user's id.
        Format: '{"id":"$context.requestId","ip":"$context.identity.sourceIp","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency","error":"$context.error.responseType","lambdaStatus":"$context.integration.integrationStatus","why":"$context.integrationErrorMessage"}'

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/hookbook/${AWS::StackName}/gateway
      RetentionInDays: !Ref LogRetentionDays

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]

  # It has no key, so a path is the same under both names. Some providers sign the URL.
  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: {DomainName: !Ref Domain, ApiId: !Ref Gateway, Stage: !Ref Stage}

  DomainRecord:
    Type: AWS::Route53::RecordSet
    Condition: HasDomainRecord
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: A
      AliasTarget: {DNSName: !GetAtt Domain.RegionalDomainName, HostedZoneId: !GetAtt Domain.RegionalHostedZoneId}

  DoorRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: $default
      Target: !Sub integrations/${ReceiverIntegration}

  ReadRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: GET /api/{proxy+}
      Target: !Sub integrations/${ApiIntegration}

  HealthRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: GET /healthz
      Target: !Sub integrations/${ApiIntegration}

  ReceiverIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ReceiverFunction.Arn
      PayloadFormatVersion: "2.0"

  ReceiverPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ReceiverFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ApiFunction.Arn
      PayloadFormatVersion: "2.0"

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ApiFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  # The receiver can write receipts and note its refusals, and read nothing but its settings and the signing secrets.

  ReceiverFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: receiver}
    Properties:
      CodeUri: functions
      Role: !GetAtt ReceiverRole.Arn
      Timeout: 15
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref ReceiverLogs, LogFormat: JSON, SystemLogLevel: WARN}
      Environment:
        Variables:
          HOOKBOOK_ENQUEUE_BEFORE_REPLY: !Ref EnqueueBeforeReply
      Events:
        # It renews its settings then, so that a delivery after a quiet minute need not wait for them.
        Refresh:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Input: '{"version":"2.0","rawPath":"/","requestContext":{"routeKey":"refresh","stage":"$default","timeEpoch":0,"http":{"method":"GET"}}}'

  ReceiverLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /hookbook/${AWS::StackName}/receiver
      RetentionInDays: !Ref LogRetentionDays

  ReceiverRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref "AWS::NoValue"]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      Policies:
        - PolicyName: receiver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ReceiverLogs.Arn
              - Effect: Allow
                Action: [dynamodb:PutItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["R#*", "B#*"]
              - Effect: Allow
                Action: [dynamodb:DeleteItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["B#*"]
              - Effect: Allow
                Action: [dynamodb:UpdateItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["H"]
              - Effect: Allow
                Action: [sqs:SendMessage]
                Resource: !GetAtt ReceiptQueue.Arn
              - Effect: Allow
                Action: [ssm:GetParametersByPath]
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config/*
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/signing
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/signing/*

  # The worker. It puts back on its own queue what it cannot finish now, which Lambda could take for a loop.

  WorkerFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: worker}
    Properties:
      CodeUri: functions
      Role: !GetAtt WorkerRole.Arn
      RecursiveLoop: Allow
      Timeout: 60
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref WorkerLogs, LogFormat: JSON, SystemLogLevel: WARN}
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ReceiptQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref WorkerConcurrency}

  WorkerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /hookbook/${AWS::StackName}/worker
      RetentionInDays: !Ref LogRetentionDays

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref "AWS::NoValue"]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref BookkeepingPolicy]
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WorkerLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:SendMessage]
                Resource: !GetAtt ReceiptQueue.Arn

  BookkeepingPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Applying a receipt, for the worker and for the scheduler when it reconciles
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
            Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["R#*", "B#*", "F#*", "P#*", "C", "E#*"]
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:ConditionCheckItem]
            Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["R#*", "B#*", "F#*", "P#*", "C", "N#*", "E#*"]
          - Effect: Allow
            Action: [dynamodb:UpdateItem]
            Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["T#*"]
          - Effect: Allow
            Action: [dynamodb:DeleteItem]
            Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["P#*", "B#*"]
          # AWS does not say that each write of a transaction is judged by its own key alone.
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
            Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            Condition:
              ForAnyValue:StringEquals:
                dynamodb:EnclosingOperation: [TransactWriteItems]
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["R#*", "B#*", "F#*", "P#*", "T#*", "N#*", "E#*", "C"]
          - Effect: Allow
            Action: [sqs:SendMessage]
            Resource: !GetAtt NoticeQueue.Arn
          - Effect: Allow
            Action: [ssm:GetParametersByPath]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config/*
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/provider
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/provider/*

  # The scheduler

  SchedulerFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: scheduler}
    Properties:
      CodeUri: functions
      Role: !GetAtt SchedulerRole.Arn
      Timeout: 60
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref SchedulerLogs, LogFormat: JSON, SystemLogLevel: WARN}
      Events:
        EveryMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  SchedulerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /hookbook/${AWS::StackName}/scheduler
      RetentionInDays: !Ref LogRetentionDays

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref "AWS::NoValue"]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref BookkeepingPolicy]
      Policies:
        - PolicyName: scheduler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SchedulerLogs.Arn
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/lists
                  - Name: !If [NewTable, !Ref Table, !Ref ExistingTable]
              - Effect: Allow
                Action: [dynamodb:UpdateItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["R#*", "N#*"]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["K#*"]
              - Effect: Allow
                Action: [dynamodb:Query, dynamodb:PutItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["H"]
              - Effect: Allow
                Action: [sqs:SendMessage]
                Resource: !GetAtt ReceiptQueue.Arn

  # The courier. It puts a notice's first few retries back on its own queue, which Lambda could take for a loop.

  CourierFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: courier}
    Properties:
      CodeUri: functions
      Role: !GetAtt CourierRole.Arn
      RecursiveLoop: Allow
      Timeout: 30
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref CourierLogs, LogFormat: JSON, SystemLogLevel: WARN}
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt NoticeQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref CourierConcurrency}

  CourierLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /hookbook/${AWS::StackName}/courier
      RetentionInDays: !Ref LogRetentionDays

  CourierRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref "AWS::NoValue"]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      Policies:
        - PolicyName: courier
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CourierLogs.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["N#*", "R#*", "B#*"]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["F#*", "P#*"]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["N#*"]
              - Effect: Allow
                Action: [dynamodb:PutItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["H"]
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:SendMessage]
                Resource: !GetAtt NoticeQueue.Arn
              - Effect: Allow
                Action: [events:PutEvents]
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}
              - Effect: Allow
                Action: [ssm:GetParametersByPath]
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config/*
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/destination
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/destination/*

  # The read API can write nothing, and of a receipt it can read only the attributes named here.

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: api}
    Properties:
      CodeUri: functions
      Role: !GetAtt ApiRole.Arn
      Timeout: 15
      MemorySize: 256
      LoggingConfig: {LogGroup: !Ref ApiLogs, LogFormat: JSON, SystemLogLevel: WARN}

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /hookbook/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref "AWS::NoValue"]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ApiLogs.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["C", "F#*", "P#*", "T#*"]
              - Effect: Allow
                Action: [dynamodb:BatchGetItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["F#*"]
              - Effect: Allow
                Action: [dynamodb:GetItem]
                Resource: !If [NewTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["R#*"]
                  ForAllValues:StringEquals:
                    dynamodb:Attributes: [pk, sk, v, t, c, r, o, s, a, why]
                  StringEqualsIfExists:
                    dynamodb:Select: SPECIFIC_ATTRIBUTES
                  "Null":
                    dynamodb:Attributes: "false"
              - Effect: Allow
                Action: [ssm:GetParametersByPath]
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/config/*
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/api
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hookbook/${AWS::StackName}/api/*

  # Alarms. The topic is not encrypted: CloudWatch cannot publish under the key that AWS manages, and no alarm holds data.

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  SlowRepliesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-slow-replies
      AlarmDescription: The slowest 1% of replies take over a second. See docs/runbook.md#slow-replies
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: ReplyTime
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      ExtendedStatistic: p99
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1000
      TreatMissingData: notBreaching

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-server-errors
      AlarmDescription: The door or the read API is answering 5xx. See docs/runbook.md#server-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Gateway}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  SignatureFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-signature-failures
      AlarmDescription: More than ten deliveries in five minutes failed their signature. See docs/runbook.md#signature-failures
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: SignatureFailures
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 10
      TreatMissingData: notBreaching

  WrongSecretAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-wrong-secret
      AlarmDescription: An endpoint refuses signed deliveries, and accepts none. See docs/runbook.md#wrong-secret
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: RefusingEndpoints
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-backlog
      AlarmDescription: An event has waited for over ten minutes. See docs/runbook.md#backlog
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: OldestWaiting
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 600
      TreatMissingData: notBreaching

  FailedReceiptsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failed-receipts
      AlarmDescription: An event could not be applied. See docs/runbook.md#failed-receipts
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: FailedReceipts
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: A message keeps killing its worker, or cannot be read. See docs/runbook.md#dead-letters
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  HeartbeatAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-heartbeat
      AlarmDescription: The scheduler has not finished a sweep in ten minutes. See docs/runbook.md#heartbeat
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: OldestWaiting
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: SampleCount
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching

  SilentEndpointAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-silent-endpoint
      AlarmDescription: An endpoint has had no delivery for longer than expect_every. See docs/runbook.md#silent-endpoint
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: SilentEndpoints
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  AppNotHearingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-app-not-hearing
      AlarmDescription: A destination has taken nothing for 15 minutes while notices wait. See docs/runbook.md#app-not-hearing
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: StalledDestinations
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  FailedNoticesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failed-notices
      AlarmDescription: The app has not taken a notice in three days. See docs/runbook.md#failed-notices
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: FailedNotices
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  MissingEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-missing-events
      AlarmDescription: The provider has events that never arrived. See docs/runbook.md#missing-events
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: MissingEvents
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  SurplusEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-surplus-events
      AlarmDescription: Events were delivered that the provider does not know. See docs/runbook.md#surplus-events
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: SurplusEvents
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  RevenueDriftAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-revenue-drift
      AlarmDescription: Amounts in the books differ from the provider's. See docs/runbook.md#revenue-drift
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: RevenueDrift
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  UnfinishedReconciliationAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-unfinished-reconciliation
      AlarmDescription: A reconciliation has been running for over three hours. See docs/runbook.md#unfinished-reconciliation
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Hookbook
      MetricName: UnfinishedReconciliations
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboard names are shared by all regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
          {"widgets": [
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Deliveries", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "Accepted", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "Duplicates", "Stack", "${AWS::StackName}", {"stat": "Sum"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Reply time", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "ReplyTime", "Stack", "${AWS::StackName}", {"stat": "p50"}],
              ["Hookbook", "ReplyTime", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Refused", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "SignatureFailures", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "RefusingEndpoints", "Stack", "${AWS::StackName}", {"stat": "Maximum"}],
              ["Hookbook", "Refusals", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["AWS/ApiGateway", "5xx", "ApiId", "${Gateway}", {"stat": "Sum"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "From receipt to applied", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "TimeToApply", "Stack", "${AWS::StackName}", {"stat": "p50"}],
              ["Hookbook", "TimeToApply", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Age of the oldest waiting", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "OldestWaiting", "Stack", "${AWS::StackName}", {"stat": "Maximum"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Rescued by the sweeper", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "Rescued", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "EnqueueFailures", "Stack", "${AWS::StackName}", {"stat": "Sum"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Failed", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "FailedReceipts", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters.QueueName}", {"stat": "Maximum"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Notices", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "NoticesDelivered", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "StalledDestinations", "Stack", "${AWS::StackName}", {"stat": "Maximum"}],
              ["Hookbook", "FailedNotices", "Stack", "${AWS::StackName}", {"stat": "Sum"}]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Against the provider", "region": "${AWS::Region}", "period": 60, "metrics": [
              ["Hookbook", "MissingEvents", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "SurplusEvents", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "RevenueDrift", "Stack", "${AWS::StackName}", {"stat": "Sum"}],
              ["Hookbook", "SilentEndpoints", "Stack", "${AWS::StackName}", {"stat": "Maximum"}]]}}
          ]}

Outputs:
  Url:
    Description: Serves the read API, and each endpoint at its path
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
  StripeWebhookUrl:
    Description: Paste this into Stripe
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/stripe", !Sub "${Gateway.ApiEndpoint}/webhooks/stripe"]
  WebhookUrl:
    Description: Paste this into any other provider, with the endpoint's name at the end
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/", !Sub "${Gateway.ApiEndpoint}/webhooks/"]
  GatewayUrl:
    Description: Serves the same as Url, with or without a domain
    Value: !GetAtt Gateway.ApiEndpoint
  DomainTarget:
    Description: What a CNAME for DomainName must point to
    Condition: HasDomain
    Value: !GetAtt Domain.RegionalDomainName
  Version:
    Value: 0.2.0
  DashboardUrl:
    Value: !Sub
      - https://${AWS::Region}.${Host}/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
      - Host: !If [InChina, console.amazonaws.cn, !If [InGovCloud, console.amazonaws-us-gov.com, console.aws.amazon.com]]
  TableName:
    Value: !If [NewTable, !Ref Table, !Ref ExistingTable]
  QueueUrl:
    Value: !Ref ReceiptQueue
  NoticeQueueUrl:
    Value: !Ref NoticeQueue
  DeadLetterQueueUrl:
    Value: !Ref DeadLetters
  ParameterPrefix:
    Value: !Sub /hookbook/${AWS::StackName}
  AlarmTopic:
    Value: !Ref AlarmTopic
  EventBus:
    Value: !Ref EventBusName
