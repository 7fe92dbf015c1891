//! The lock under generated input. For a long run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const SAMPLE: &str = include_str!("lock-v1.toml");

fn read(text: &str) -> Result<Lock> {
    Lock::from_toml(text, Path::new("toolcell.lock"))
}

#[test]
fn version_1_opens_whole() {
    let lock = read(SAMPLE).unwrap();
    assert_eq!(lock.to_toml().unwrap(), SAMPLE);
    let [Source::Path(_), Source::Oci(exact), Source::Url(_)] =
        &Vec::from_iter(lock.component.values().map(Entry::exact_source))[..]
    else {
        panic!("{lock:?}")
    };
    assert_eq!((exact.tag(), exact.digest()), (None, lock.component["tickets"].digest.as_deref()));
    assert!(
        read(&SAMPLE.replace("version = 1", "version = 2\nnew = 1")).unwrap_err().to_string().contains("version 2")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_edited_lock_is_refused_or_is_sound_and_reads_back(
        edits in vec((any::<Index>(), 0..3_usize, select(vec!["", "\"", ".", "/", "../", ":", "@", "\n", "\\n", "A", "0", "#"])), 1..4),
    ) {
        let mut text = SAMPLE.to_owned();
        for (at, removed, added) in edits {
            let at = at.index(text.len() - removed);
            text.replace_range(at..at + removed, added);
        }
        if let Ok(mut lock) = read(&text) {
            for (name, entry) in &lock.component {
                prop_assert!(!name.contains(['/', '\\', '.']) && entry.sha256.len() == 64);
                prop_assert!(!matches!(entry.exact_source(), Source::Oci(exact) if exact.digest().is_none()));
            }
            let read_back = read(&lock.to_toml().unwrap()).unwrap();
            // All that it loses is a query, which may be a token.
            let owners = lock.state_owner.values_mut().filter_map(|owner| owner.source.as_mut());
            for source in owners.chain(lock.component.values_mut().map(|entry| &mut entry.source)) {
                if source.may_hold_token() && let Source::Url(url) = source {
                    url.set_query(Some("REDACTED"));
                }
            }
            prop_assert_eq!(read_back, lock);
        }
    }
}
