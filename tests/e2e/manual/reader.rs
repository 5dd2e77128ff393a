//! Someone who follows a page of the manual in a shell, and compares what they see with it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::page::{Example, Step, describes, describes_line, steps_of};
use crate::support::{Dev, Process, read_text, repository, wait_until};

/// These show what goes on in the background, so a reader would type them again after a moment.
const WORTH_REPEATING: [&str; 2] = ["hookbook status", "hookbook notices list"];
const PATIENCE: Duration = Duration::from_secs(60);

/// The manual leaves out the lines that begin so.
const LEFT_OUT: [&str; 2] = ["target: ", "as of: "];

pub(crate) struct Reader {
    /// Goes before `dev`, so that it is killed before its folder is removed.
    instance: Option<Process>,
    /// Has the folder and the variables that the reader begins with.
    pub(crate) dev: Dev,
    steps: VecDeque<Step>,
    /// What the page says, and what stands for it here, as with an address that is not free.
    stand_ins: Vec<(String, String)>,
}

impl Reader {
    /// Begins a page with no variables, in a folder that has the checkout's examples and settings.
    pub(crate) fn in_checkout(page: &str) -> Self {
        let mut dev = Dev::idle();
        dev.variables.clear();
        for folder in ["examples/events", "examples/stripe"] {
            dev.copy_in(&repository(folder), folder);
        }
        dev.write("hookbook.toml", read_text("hookbook.toml"));
        Self::with(dev, page)
    }

    pub(crate) fn with(dev: Dev, page: &str) -> Self {
        Self {
            instance: None,
            dev,
            steps: steps_of(&read_text(page)).into(),
            stand_ins: vec![("cargo run --".into(), "hookbook".into())],
        }
    }

    /// Sets a variable that the page takes for granted.
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.dev.variables.push((name.into(), value.into()));
    }

    pub(crate) fn replace(&mut self, on_the_page: &str, here: &str) {
        self.stand_ins.push((on_the_page.into(), here.into()));
    }

    /// Takes the steps that come before this heading.
    pub(crate) async fn read_to(&mut self, heading: &str) {
        loop {
            match self.steps.pop_front().expect(heading) {
                Step::Heading(reached) if reached == heading => return,
                step => self.take(step).await,
            }
        }
    }

    pub(crate) async fn read_to_the_end(&mut self) {
        while let Some(step) = self.steps.pop_front() {
            self.take(step).await;
        }
    }

    async fn take(&mut self, step: Step) {
        match step {
            Step::Heading(_) => {}
            Step::Write { file, text } => self.dev.write(&file, self.adapt(&text)),
            Step::Append { file, text } => {
                let path = self.dev.home.path().join(file);
                let mut file = File::options().append(true).open(path).unwrap();
                file.write_all(self.adapt(&text).as_bytes()).unwrap();
            }
            Step::Run(example) if self.adapt(&example.command).starts_with("hookbook dev") => {
                self.start_instance(&example).await;
            }
            Step::Run(example) => self.run(&example).await,
            Step::SeeInLog(lines) => {
                for shown in lines {
                    let is_there = || self.dev.log().lines().any(|l| describes_line(&shown, l));
                    wait_until(&shown, async || is_there()).await;
                }
            }
        }
    }

    async fn start_instance(&mut self, example: &Example) {
        let command = self.adapt(&example.command);
        let log = File::create(self.dev.home.path().join("log")).unwrap();
        let mut shell = self.shell(&format!("exec {command} --listen 127.0.0.1:0"));
        shell.stdout(log.try_clone().unwrap()).stderr(log);
        self.instance = Some(Process::start(&mut shell));

        self.dev.url = self.dev.printed_after("listening on ").await;
        self.replace("http://127.0.0.1:8787", &self.dev.url.clone());
        let printed = self.dev.log();
        assert!(self.is_as_shown(example, &printed), "{printed}");
    }

    async fn run(&self, example: &Example) {
        let command = self.adapt(&example.command);
        let may_repeat = WORTH_REPEATING.iter().any(|it| command.starts_with(it));
        let began = Instant::now();
        loop {
            let (code, printed) = self.type_in(&command).await;
            let transcript = format!("$ {command}\n{printed}(exit code {code})");
            if code == example.exit_code() && self.is_as_shown(example, &printed) {
                return println!("{transcript}");
            }
            let shown = example.output.join("\n");
            assert!(
                may_repeat && began.elapsed() < PATIENCE,
                "{transcript}\nbut the page shows\n{shown}"
            );
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    }

    /// Returns a command's exit code and output, and keeps its variables and folder for the next.
    async fn type_in(&self, command: &str) -> (i32, String) {
        let keep = r#"trap '{ export -p; printf "cd %q" "$PWD"; } > ~/.shell' EXIT"#;
        let mut shell = self.shell(&format!("{keep}\n{command}"));
        let running = tokio::task::spawn_blocking(move || shell.output());
        let output = running.await.unwrap().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        (output.status.code().unwrap(), printed)
    }

    /// Makes a shell that goes on from where the last one ended, and stops at the first failure.
    fn shell(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_hookbook")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let resume = "exec 2>&1; touch ~/.shell; . ~/.shell; set -aeo pipefail";
        let mut shell = Command::new("bash");
        shell.arg("-c").arg(format!("{resume}\n{script}"));
        shell.current_dir(&self.dev.home).env_clear();
        shell.env("PATH", path).env("HOME", self.dev.home.path());
        shell.env("USER", "tester").envs(self.dev.variables.clone());
        shell
    }

    fn is_as_shown(&self, example: &Example, printed: &str) -> bool {
        let shown = Vec::from_iter(example.output.iter().map(|line| self.adapt(line)));
        let lines = printed.trim_end().lines().map(str::trim_end);
        let kept = lines.filter(|line| !LEFT_OUT.iter().any(|start| line.starts_with(start)));
        describes(&shown, &Vec::from_iter(kept))
    }

    fn adapt(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (on_the_page, here) in &self.stand_ins {
            text = text.replace(on_the_page, here);
        }
        text
    }
}
