//! The roles that deploy from CI reach all of the stack, and bound each of its functions.

use serde_json::Value;

use super::roles::statements;
use super::{properties, read_yaml, template, texts};
use crate::support::array;

/// CloudFormation names a resource of these types after the stack and its name in the template.
const NAMED_TYPES: [&str; 6] = [
    "AWS::DynamoDB::Table",
    "AWS::SQS::Queue",
    "AWS::Serverless::Function",
    "AWS::IAM::Role",
    "AWS::IAM::ManagedPolicy",
    "AWS::SNS::Topic",
];

fn deployer(resource: &str) -> Value {
    read_yaml("infra/github-deploy.yaml")["Resources"][resource]["Properties"].take()
}

#[test]
fn the_stacks_role_reaches_each_resource_by_its_name() {
    let policy = deployer("StackRole")["Policies"].to_string();
    let assert_reaches = |name: &str| {
        assert!(policy.contains(&format!("${{Stack}}-{name}-*")), "{name}");
    };
    for (name, resource) in template()["Resources"].as_object().unwrap() {
        if NAMED_TYPES.contains(&resource["Type"].as_str().unwrap()) {
            assert_reaches(name);
        }
        let events = resource["Properties"]["Events"]
            .as_object()
            .into_iter()
            .flatten();
        for (event, _) in events.filter(|(_, event)| event["Type"] == "Schedule") {
            assert_reaches(&format!("{name}{event}"));
        }
    }
}

#[test]
fn each_functions_role_takes_the_boundary_and_fits_within_it() {
    let boundary = deployer("Boundary");
    let bounds = array(&boundary["PolicyDocument"]["Statement"]).iter();
    let allowed = Vec::from_iter(bounds.flat_map(|statement| texts(&statement["Action"])));
    for function in ["Receiver", "Worker", "Scheduler", "Courier", "Api"] {
        let role = properties(&format!("{function}Role"));
        assert_eq!(role["PermissionsBoundary"]["!If"][0], "HasBoundary");
        for statement in statements(function) {
            for action in texts(&statement["Action"]) {
                assert!(allowed.contains(&action), "{function} needs {action}");
            }
        }
    }
}
