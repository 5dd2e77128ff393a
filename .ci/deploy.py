"""Deploys template.yaml on the emulator at $AWS_ENDPOINT_URL, from the zips that cargo-lambda built.

usage: deploy.py STACK [ACTION]. ACTION is taken out of the receiver's role, to show that roles are enforced.
"""

import json
import sys
import time
from pathlib import Path

import boto3

ROOT = Path(__file__).parent.parent
BUCKET = "code"


def packaged(template: str) -> str:
    """What `sam package` does: uploads each function, and points its CodeUri there."""
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket=BUCKET)
    for name in ("receiver", "worker", "scheduler", "courier", "api"):
        s3.put_object(Bucket=BUCKET, Key=name, Body=(ROOT / "target/lambda" / name / "bootstrap.zip").read_bytes())
        before, binary, after = template.partition(f"{{Binary: {name}}}")
        template = before + binary + after.replace("CodeUri: functions", f"CodeUri: s3://{BUCKET}/{name}", 1)
    return template


def make_up_for_the_emulator() -> None:
    """Two things that it does otherwise than AWS. They are mended here, and not in the template."""
    # It checks this action against `*` and not the path. tests/e2e/template/ checks each role's paths.
    statement = {"Effect": "Allow", "Action": "ssm:GetParametersByPath", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    iam = boto3.client("iam")
    for role in iam.list_roles()["Roles"]:
        iam.put_role_policy(RoleName=role["RoleName"], PolicyName="emulator", PolicyDocument=policy)
    # It leaves a Number parameter as text, and its poller then fails.
    functions = boto3.client("lambda")
    for mapping in functions.list_event_source_mappings()["EventSourceMappings"]:
        limit = int(mapping["ScalingConfig"]["MaximumConcurrency"])
        functions.update_event_source_mapping(UUID=mapping["UUID"], ScalingConfig={"MaximumConcurrency": limit})


def main(stack: str, withheld: str | None = None) -> None:
    template = packaged((ROOT / "template.yaml").read_text())
    if withheld:
        before, role, after = template.partition("  ReceiverRole:")
        template = before + role + after.replace(f"[{withheld}]", "[dynamodb:DescribeLimits]", 1)
    cloudformation = boto3.client("cloudformation")
    cloudformation.create_stack(
        StackName=stack,
        TemplateBody=template,
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
        Parameters=[{"ParameterKey": "Architecture", "ParameterValue": "x86_64"}],
    )
    while (found := cloudformation.describe_stacks(StackName=stack)["Stacks"][0])["StackStatus"].endswith("PROGRESS"):
        time.sleep(0.2)
    if found["StackStatus"] != "CREATE_COMPLETE":
        events = cloudformation.describe_stack_events(StackName=stack)["StackEvents"]
        sys.exit(str([event.get("ResourceStatusReason") for event in events if "FAILED" in event["ResourceStatus"]]))
    make_up_for_the_emulator()
    print(next(output["OutputValue"] for output in found["Outputs"] if output["OutputKey"] == "Url"))


if __name__ == "__main__":
    main(*sys.argv[1:])
