//! Tables, exponents, deletions and numbers keep their meaning.

use serde_json::json;

use super::Web;

#[tokio::test]
async fn every_cell_is_under_its_own_column() {
    let pages = [
        (
            "<table><tr><th>Size<th>Cups<th>Price<tr><th scope=row>Small<td>4<td>12</table>",
            "| Size | Cups | Price |\n| --- | --- | --- |\n| Small | 4 | 12 |",
        ),
        ("<table><tr><td>a<td>b<tr><td><td>2</table>", "|  |  |\n| --- | --- |\n| a | b |\n|  | 2 |"),
        ("<table><tr><th>a<td>1<tr><th>b<td>2</table>", "|  |  |\n| --- | --- |\n| a | 1 |\n| b | 2 |"),
        (
            "<table><tr><th rowspan=2>Tea<th colspan=2>Price<tr><th>S<th>L<tr><td rowspan=0>Assam<td>1<td>2<tr><td>3<td>4</table>",
            "| Tea | Price | Price |\n| --- | --- | --- |\n| Tea | S | L |\n| Assam | 1 | 2 |\n| Assam | 3 | 4 |",
        ),
        (
            "<table><caption>Sums</caption><tfoot><tr><td colspan=99>end<thead><tr><td rowspan=9>a<td>b<tbody><tr><td>1<td>2</table>",
            "Sums\n\n| a | b |\n| --- | --- |\n| 1 | 2 |\n| end | end |",
        ),
        (
            "<table><tr><td>a<td><table><tr><td>1<td>2<tr><td colspan=2>3|4</table><td>c</table>",
            "|  |  |  |\n| --- | --- | --- |\n\
             | a | <table><tr><td>1</td><td>2</td></tr><tr><td colspan=2>3\\|4</td></tr></table> | c |",
        ),
        (
            "<table><tr><th>a<th>b<tr><td><p>1<p>2<br>3<td><svg aria-label=Yes></svg><span hidden>0001</span></table>",
            "| a | b |\n| --- | --- |\n| 1<br>2<br>3 | Yes |",
        ),
        ("<table><tr><td>Links<td><h1>Title</h1><p>Text</table>", "Links\n\n# Title\n\nText"),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn spans_cannot_make_a_small_page_huge() {
    let page = format!("<table><tr>{}{}</table>", "<td colspan=1000 rowspan=0>x".repeat(100), "<tr><td>y".repeat(1000));
    let markdown = Web::start().await.read("text/html", page, json!({ "max_length": 200_000 })).await;
    assert!(markdown.starts_with("<table><tr><td colspan=1000 rowspan=1001>x</td>") && markdown.ends_with("</table>"));
}

#[tokio::test]
async fn exponents_deletions_and_numbers_are_kept() {
    let pages = [
        ("10<sup>6</sup> H<sub>2</sub>O <code>2<sup>8</sup></code>", "10<sup>6</sup> H<sub>2</sub>O `2<sup>8</sup>`"),
        ("10<span style='vertical-align: super'>-3</span>", "10<sup>-3</sup>"),
        ("<del>$9</del> $5, <s>old </s>R&amp;D <ins>new</ins>", "~~$9~~ $5, ~~old~~ R&D <ins>new</ins>"),
        ("<span style='text-decoration:line-through'>9</span> 5", "~~9~~ 5"),
        ("<del><p>One<p>Two</p></del>", "<del>\n\nOne\n\nTwo\n\n</del>"),
        (
            "<table><tr><th>a<th>b<tr class=line-through><td>1<td>2</table>",
            "| a | b |\n| --- | --- |\n| ~~1~~ | ~~2~~ |",
        ),
        (
            "<math><mfrac><msup><mi>x</mi><mn>2</mn></msup><msqrt><mn>3</mn></msqrt></mfrac></math>",
            "(x<sup>2</sup>)/(√(3))",
        ),
        ("<math alttext='x^2'><mi>x</mi></math><span class=katex-html>x2</span>", "`x^2`"),
        ("<ol start=4><li>a<li>b</ol>", "4. a\n5. b"),
        ("<ol reversed><li>a<li value=7>b<li>c</ol>", "- (3) a\n- (7) b\n- (6) c"),
        ("<pre class=language-c>a &amp;&amp; <a href=b>*b</a>\n  <b>c</b> &lt; 1</pre>", "```c\na && *b\n  c < 1\n```"),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn tags_that_are_never_closed_lose_nothing() {
    let web = Web::start().await;
    for tags in ["<font>", "<div>", "<blockquote>", "<ul><li>", "<table><tr><th>a<td>"] {
        let page = format!("{}<script>track()</script>The <b>end</b> 10<sup>6</sup>", tags.repeat(500));
        let text = web.read("text/html", page, json!({ "max_length": 200_000 })).await;
        assert!(text.contains("The **end** 10<sup>6</sup>") && !text.contains("track"), "{tags}: {text}");
    }
    assert!(web.read("text/html", "<sup>x".repeat(500) + "end", json!({})).await.contains("xend"));
}
