//! Which parts of a page are read, and where its links lead.

use serde_json::json;
use toolcell::ErrorKind;

use super::Web;
use crate::outcome::assert_fails;

const PAGE: &str =
    "<title>Site</title><header>Shop</header><nav>Menu</nav><div class=cookie-banner>We use cookies.</div>
    <main><header><h1>Tea<a href=#tea>¶</a></h1></header><p>Steep it.</p><aside>Not too long.</aside></main>
    <div>Other teas</div><footer>Imprint</footer>";

#[tokio::test]
async fn the_content_comes_without_what_surrounds_it() {
    let pages = [
        (PAGE, "# Tea\n\nSteep it.\n\nNot too long."),
        (&*PAGE.replace("main>", "article>"), "# Tea\n\nSteep it.\n\nNot too long.\n\nOther teas"),
        ("<title>Tea</title><div id=top-nav><a href=a>Home</a> <a href=b>Shop</a></div>Text", "# Tea\n\nText"),
        ("<div class=menu>Soup, 4. See <a href=a>this</a>.</div>", "Soup, 4. See [this](SITE/docs/a)."),
        ("<header>Shop<main>Never closed</main>", "Never closed"),
        ("<main></main><p>Outside", "Outside"),
        ("<p>Shown<div hidden>Not shown</div><div role=tabpanel hidden>A tab</div>", "Shown\n\nA tab"),
        ("<p>Refund?<div role=region hidden>Yes</div>", "Refund?\n\nYes"),
        ("<header><nav>Menu</nav><h1>Tea</h1>By the shop</header>Text", "# Tea\n\nBy the shop\n\nText"),
        ("<p>See<iframe src=chart title=Sales></iframe>", "See [Sales](SITE/docs/chart)"),
        ("<frameset><frame src=body></frameset>", "[Frame](SITE/docs/body)"),
        ("<nav>Only this</nav>", "Only this"),
        ("<script>draw()</script>", "[The page has no text. It may need JavaScript. `raw` gives its source.]"),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn the_whole_page_or_its_source_can_be_asked_for() {
    let web = Web::start().await;
    let whole = web.read("text/html", PAGE, json!({ "whole_page": true })).await;
    assert!(["Shop", "Menu", "cookies", "Steep", "Other teas", "Imprint"].iter().all(|word| whole.contains(word)));
    assert_eq!(web.read("text/html", PAGE, json!({ "raw": true })).await, PAGE);
}

#[tokio::test]
async fn what_is_left_out_is_counted_and_can_be_had() {
    let web = Web::start().await;
    for page in [
        "<main>Text</main><p>Missing",
        "<main>Text<nav>Missing</nav></main>",
        "Text<aside>Missing</aside>",
        "Text<noscript>Missing</noscript>",
        "Text<p hidden>Missing",
        "Text<svg><rect><title>Missing</title></rect></svg>",
        "Text<svg><desc>Missing</desc></svg>",
        "Text<ul style='display: none'><li>Missing</ul>",
    ] {
        let main = web.read("text/html", page, json!({})).await;
        assert_eq!(main, "[This is the main content. `whole_page` adds about 7 characters.]\n\nText", "{page}");
        let whole = web.read("text/html", page, json!({ "whole_page": true })).await;
        assert!(whole.starts_with("Text") && whole.ends_with("Missing"), "{page}: {whole}");
    }
    let page = "<title> </title><main>Text<script>track()</script></main><nav> </nav>";
    assert_eq!(web.read("text/html", page, json!({})).await, "Text");
}

#[tokio::test]
async fn the_text_in_a_drawing_is_read() {
    let pages = [
        ("<svg><style>a{}</style><metadata>x</metadata><text>12</text><g><text>34</text></g></svg>", "12\n\n34"),
        (
            "<svg><text><tspan y=1>1</tspan><tspan y=2>2</tspan><tspan baseline-shift=super>3</tspan></text></svg>",
            "1 2 <sup>3</sup>",
        ),
        ("<svg><switch><foreignObject><p>Tea</p></foreignObject><text>Te...</text></switch></svg>", "Tea"),
        ("<svg><text display=none>No</text><text>Yes</text></svg>", "Yes"),
        ("Tea<svg><title>icon</title><path/></svg>pot", "Teapot"),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn a_shadow_root_is_read_with_its_slots_filled() {
    let pages = [
        (
            "<x-a><TEMPLATE shadowrootmode=open><template>No</template><p>Yes</TEMPLATE></x-a><template>No</template>",
            "Yes",
        ),
        (
            "<x-a><template shadowrootmode=open><slot name=a>No</slot>: <slot></slot> <slot name=b>each</slot><slot></slot>\
             </template>4<b slot=a>Tea</b><p slot=none>Spare</p></x-a>",
            "**Tea**: 4 each\n\nSpare",
        ),
        (
            "<x-a><template shadowrootmode=open><main>See <x-b><template shadowrootmode=closed><a href=a><slot></slot></a>\
             </template><slot></slot></x-b>.</main></template>this</x-a>",
            "See [this](SITE/docs/a).",
        ),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn links_are_absolute() {
    let pages = [
        ("<a href='../a?b=1&amp;c#d'>A</a> <a href=#e>E</a>", "[A](SITE/a?b=1&c#d) [E](SITE/docs/page#e)"),
        ("<base href=/v2/><img alt=Cup src=cup.png>", "![Cup](SITE/v2/cup.png)"),
        ("<a href=a><h2>Card</h2><p>Text</p></a>", "[Card Text](SITE/docs/a)"),
        ("<a href='javascript:go()'>Go</a> <img alt=Logo src='data:image/png;base64,AAAA'>", "Go ![Logo](data:)"),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn other_text_is_kept_and_the_rest_refused() {
    let web = Web::start().await;
    for content_type in ["application/ld+json", "application/octet-stream", "text/csv"] {
        assert_eq!(web.read(content_type, "<b>é</b>\r\n", json!({})).await, "<b>é</b>\r\n");
    }
    assert_eq!(web.read("", "<!DOCTYPE html><b>é</b>", json!({})).await, "**é**");
    for (header, body, cause) in [
        (("content-type", "application/pdf"), &b"%PDF"[..], "application/pdf"),
        (("content-type", "application/octet-stream"), b"\x89PNG", "binary"),
        (("content-type", "text/html"), b"\x1f\x8b\x08\0", "binary"),
        (("content-encoding", "br"), b"bytes", "compressed the page with br"),
    ] {
        assert_fails(web.fetch(&[header], body, json!({})).await, ErrorKind::ToolError, cause);
    }
}
