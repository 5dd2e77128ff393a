//! The queues and their mappings give the functions the time and the retries that they count on.

use hookbook_engine::deliver;
use hookbook_functions::worker;

use super::roles::rights;
use super::{properties, texts};

#[test]
fn the_queues_are_as_the_code_assumes_and_their_functions_may_drain_them() {
    struct Consumer {
        name: &'static str,
        queue_name: &'static str,
        seconds_per_message: i64,
    }
    let consumers = [
        Consumer {
            name: "Worker",
            queue_name: "ReceiptQueue",
            seconds_per_message: worker::TIME_FOR_ONE_MESSAGE.as_secs(),
        },
        Consumer {
            name: "Courier",
            queue_name: "NoticeQueue",
            seconds_per_message: deliver::ATTEMPT_TIMEOUT.as_secs().cast_signed(),
        },
    ];
    for Consumer {
        name,
        queue_name,
        seconds_per_message,
    } in consumers
    {
        let function = properties(&format!("{name}Function"));
        let queue = properties(queue_name);
        let mapping = &function["Events"]["Queue"]["Properties"];
        let timeout = function["Timeout"].as_i64().unwrap();
        assert_eq!(
            texts(&mapping["FunctionResponseTypes"]),
            ["ReportBatchItemFailures"]
        );
        assert_eq!(mapping["Queue"]["!GetAtt"], format!("{queue_name}.Arn"));
        assert!(timeout >= 2 * seconds_per_message);
        assert!(queue["VisibilityTimeout"].as_i64().unwrap() >= 6 * timeout);
        assert!(queue["RedrivePolicy"]["maxReceiveCount"].as_i64().unwrap() >= 5);
        assert!(mapping["ScalingConfig"]["MaximumConcurrency"].is_object());
        for action in ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"] {
            let right = format!("sqs:{action} {queue_name}.Arn");
            assert!(rights(name).contains(&right), "{name} lacks {right}");
        }
    }
}
