//! Ctrl-C.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::Child;
use toolcell_tests::Site;

use super::process::{finish, until_printed};
use super::provider::{Provider, calls, says, stalls};

fn interrupt(child: &Child) {
    kill_process(Pid::from_raw(child.id().unwrap().try_into().unwrap()).unwrap(), Signal::INT).unwrap();
}

#[tokio::test]
async fn ctrl_c_stops_a_running_tool_and_leaves_a_transcript_that_resumes() {
    let site = Site::new(&["unruly"], "");
    let provider = Provider::new([calls(&[("spin", json!({"announce": true}))]), says("Sorry.")]).await;
    let args = ["Go.", "--json", "--transcript", "chat.json"];
    let mut child = provider.start(&site, &args);
    until_printed(&mut child, "\"started\"}}\n").await;
    interrupt(&child);
    let ended = finish(child, "").await;
    let [result, done] = &ended.events()[..] else { panic!("{ended:?}") };
    assert_eq!((&result["result"]["error"]["kind"], &done["stop"]), (&json!("cancelled"), &json!("cancelled")));
    assert_eq!(ended.status, 1);

    assert_eq!(provider.run(&site, &args).await.status, 0);
    assert!(provider.heard("tool")[0].contains("cancelled"));
}

#[tokio::test]
async fn text_shows_as_it_streams_and_ctrl_c_ends_the_turn_but_not_the_chat() {
    let (site, provider) = (Site::new(&[], ""), Provider::new([stalls("Once upon"), says("Short.")]).await);
    let mut child = provider.start(&site, &[]);
    child.stdin.as_mut().unwrap().write_all(b"A long story.\n").await.unwrap();
    until_printed(&mut child, "Once upon").await;
    interrupt(&child);
    until_printed(&mut child, "\n").await;
    let ended = finish(child, "A short one.\n").await;
    assert_eq!((ended.status, ended.stdout.as_str()), (0, "Short.\n"), "{ended:?}");
    assert!(ended.stderr.contains("stopped: cancelled"), "{ended:?}");
}
