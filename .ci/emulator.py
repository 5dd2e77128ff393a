"""Adjusts the stacks on the AWS emulator at $AWS_ENDPOINT_URL, for the tests in tests/e2e/deployed.

usage: emulator.py mend | stop-queues | start-queues
"""

import json
import sys

import boto3


def mend() -> None:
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


def drain_queues(*, enabled: bool) -> None:
    functions = boto3.client("lambda")
    for mapping in functions.list_event_source_mappings()["EventSourceMappings"]:
        functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=enabled)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["mend"]:
            mend()
        case ["stop-queues"]:
            drain_queues(enabled=False)
        case ["start-queues"]:
            drain_queues(enabled=True)
        case _:
            sys.exit(__doc__)
