//! `toolcell call --save`.

use std::fs;

use toolcell_tests::Site;

use crate::outcome::exits;

#[test]
fn each_image_sound_and_document_gets_a_new_file() {
    let site = Site::new(&["pinned"], "");
    site.write("out/mirror-1.png", "mine");
    let printed = exits(0, site.cli().args(["call", "mirror", "--save", "out"]));
    assert_eq!(printed.stdout, "words\n");
    for name in ["mirror-2.png", "mirror-1.wav", "mirror-1.bin", "mirror-2.bin"] {
        printed.warns(name);
        assert_eq!(site.read(format!("out/{name}")), "abc");
    }
    assert_eq!(site.read("out/mirror-1.png"), "mine");
    assert_eq!(fs::read_dir(site.path("out")).unwrap().count(), 5);
    exits(2, site.cli().args(["call", "mirror", "--save", "out/mirror-1.png"])).warns("cannot save in");
}
