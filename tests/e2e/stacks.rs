//! How a command finds a stack, and what it says when it cannot.

use axum::Router;
use hookbook_local::{Task, loopback};
use http::StatusCode;

use crate::support::{Dev, read_text};

const NO_SUCH_STACK: &str = "<ErrorResponse><Error><Code>ValidationError</Code>\
    <Message>Stack does not exist</Message></Error></ErrorResponse>";

/// An operator with no credentials yet, whose every call reaches an account that has no stack.
async fn operator() -> (Dev, Task) {
    let (listener, port) = loopback().await.unwrap();
    let routes = Router::new().fallback(async || (StatusCode::BAD_REQUEST, NO_SUCH_STACK));
    let account = Task::spawn(axum::serve(listener, routes).into_future());
    let mut operator = Dev::idle();
    operator.variables.clear();
    set(
        &mut operator,
        "AWS_ENDPOINT_URL",
        &format!("http://127.0.0.1:{port}"),
    );
    set(&mut operator, "AWS_EC2_METADATA_DISABLED", "true");
    set(&mut operator, "AWS_CONFIG_FILE", "profiles");
    let home = operator.home.path().display().to_string();
    set(&mut operator, "HOME", &home);
    (operator, account)
}

fn set(operator: &mut Dev, variable: &str, value: &str) {
    operator.variables.push((variable.into(), value.into()));
}

#[tokio::test]
async fn the_region_in_samconfig_outranks_only_the_profiles() {
    let (mut operator, _account) = operator().await;
    let keys = "aws_access_key_id = test\naws_secret_access_key = test";
    operator.write("profiles", format!("[default]\nregion = us-east-2\n{keys}"));
    let samconfig = read_text("samconfig.toml").replacen("# region", "region", 1);
    operator.write(
        "samconfig.toml",
        format!("\u{feff}{}", samconfig.replace('\n', "\r\n")),
    );

    let cases = [
        ("--stack hookbook-staging", "hookbook-staging in eu-west-1"),
        ("--stack hookbook", "hookbook in us-east-2"),
        (
            "--stack hookbook-staging --region sa-east-1",
            "hookbook-staging in sa-east-1",
        ),
    ];
    for (options, place) in cases {
        let error = operator.run(&format!("status {options}")).await.stderr;
        assert!(
            error.contains(&format!("cannot find stack {place}")),
            "{error}"
        );
    }
    set(&mut operator, "AWS_REGION", "ca-central-1");
    let error = operator.run("status --stack hookbook-staging").await.stderr;
    assert!(error.contains("in ca-central-1"), "{error}");
}

#[tokio::test]
async fn a_profile_that_gives_no_credentials_is_not_blamed_on_the_stack() {
    let (operator, _account) = operator().await;
    let session = "login_session = arn:aws:iam::000000000000:user/operator";
    operator.write(
        "profiles",
        format!("[default]\nregion = us-east-2\n{session}"),
    );

    let error = operator.run("status --stack hookbook").await.stderr;
    assert!(
        error.contains("aws configure export-credentials"),
        "{error}"
    );
    assert!(!error.contains("cannot find stack"), "{error}");
    // The SDK names its feature if that is not compiled in.
    assert!(!error.contains("credentials-login"), "{error}");
}

#[tokio::test]
async fn config_check_says_what_parameter_store_would_refuse() {
    let dev = Dev::idle();
    let endpoint = "[endpoints.stripe]\nscheme = \"stripe\"";
    let long = format!("# {}", "-".repeat(8192));
    for (comment, cause) in [(&*long, "holds 8192"), ("# {{name}}", "`{{` and then `}}`")] {
        dev.write("hookbook.toml", format!("{endpoint}\n{comment}"));
        let for_anywhere = dev.run("config check").await;
        assert_eq!(for_anywhere.code, 0);
        assert!(
            for_anywhere.stderr.contains(cause),
            "{}",
            for_anywhere.stderr
        );

        dev.write(
            "hookbook.toml",
            format!("stack = \"hookbook\"\n{endpoint}\n{comment}"),
        );
        let for_a_stack = dev.run("config check").await;
        assert_eq!(for_a_stack.code, 1);
        assert!(for_a_stack.stderr.contains(cause), "{}", for_a_stack.stderr);
    }
}
