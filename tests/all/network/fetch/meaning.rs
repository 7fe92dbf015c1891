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
        (
            "<div role=table><div role=rowgroup><div role=row><span role=columnheader>a</span><span role=columnheader>b</span></div></div>\
             <div role=row><a role=cell href=x>1</a><div role=cell class=strike>2</div></div></div>",
            "| a | b |\n| --- | --- |\n| [1](SITE/docs/x) | ~~2~~ |",
        ),
        (
            "<table><tr><th>a<th>b<tr><td><span role=gridcell><input value=5></span><td><progress value=3 max=4></progress></table>",
            "| a | b |\n| --- | --- |\n| 5 | 3/4 |",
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
async fn formulas_are_kept() {
    let pages = [
        (
            r"So \(x_1 < \frac{a}{b}\), $a_i * b$ and $$ \sum x $$.",
            r"So `\(x_1 < \frac{a}{b}\)`, `$a_i * b$` and `$$ \sum x $$`.",
        ),
        ("<div class=math>\\[a &amp; b \\\\\n c\\]</div>", r"`\[a & b \\ c\]`"),
        (r"$5 or a_b for $6, $A_B:$C, \(", r"$5 or a\_b for $6, $A\_B:$C, \\("),
        (
            r"<span class=mwe-math-element><span style='display: none'><math alttext='\pi_1'></math></span><img src=a alt='\pi_1'></span>",
            r"`\pi_1`",
        ),
        ("<math><mfrac linethickness=0pt><mi>n</mi><mi>k</mi></mfrac></math>", "(n) atop (k)"),
        (
            "<math><mfenced open={ close=}><mn>1</mn><mn>2</mn></mfenced><mphantom><mn>9</mn></mphantom></math>",
            "{1, 2}",
        ),
        (
            "<math><mmultiscripts><mi>C</mi><none/><mn>2</mn><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>",
            "C<sup>2</sup><sub>6</sub><sup>14</sup>",
        ),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn lists_and_code_keep_their_shape() {
    let pages = [
        ("<ol type=a start=26><li>x<li>y</ol>", "- (z) x\n- (aa) y"),
        ("<ol type=I start=48><li>x<li>y</ol>", "- (XLVIII) x\n- (XLIX) y"),
        ("<ul><li>a</li> <ul><li>b</li></ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<pre><span class=linenos>1</span>10 + x\n<span class=linenos>2</span>y</pre>", "```\n10 + x\ny\n```"),
        ("<div style='white-space: pre'><div>if a:</div><div>  b</div></div>", "```\nif a:\n  b\n```"),
        ("<textarea>a\n  b</textarea>", "```\na\n  b\n```"),
        ("<div style='display: flex'><span>12</span><span>34</span></div>", "12 34"),
        ("<span style='display: block'>1</span>2", "1\n\n2"),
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

#[tokio::test]
async fn adjacent_elements_are_spaced_and_words_stay_whole() {
    let pages = [
        ("<span>Ann Lee</span><span><time>22 May</time></span><span>News</span>", "Ann Lee 22 May News"),
        (
            "<span>T</span><span>ea</span><span>pot</span> <span>12</span><span>.50</span><span>kg</span>",
            "Teapot 12.50kg",
        ),
        ("<span lang=en>Java</span><span>Script</span> <code><span>a</span><span>B</span></code>", "JavaScript `aB`"),
        ("<span>東</span><span>京</span> <span>10</span><sup>6</sup>", "東京 10<sup>6</sup>"),
        ("<p style='display: flex'>12<!-- -->34<span>56</span>", "1234 56"),
        ("<p class=flex><span>12</span><span>34</span><span>.5</span><span>cups</span>", "12 34.5 cups"),
        ("<span style='margin-right: .5em'>a</span>b<span style='padding-left: 0px'>c</span>", "a bc"),
        ("<span style='display: table-cell'>1</span>2<small style='display: list-item'>3</small>", "1 2\n\n3"),
    ];
    Web::start().await.assert_converts(&pages).await;
}

#[tokio::test]
async fn digits_that_may_be_one_number_or_two_get_a_note() {
    let web = Web::start().await;
    let note = "[Digits in adjacent elements, such as 12 and 34, may be one number or two. `raw` shows them.]";
    for (page, expected) in [
        ("<span>12</span><span>34</span>", "12 34"),
        ("<b>12</b><!-- --><b>34</b>", "**12** **34**"),
        ("$12<span class=cents>34</span>", "$1234"),
        ("<span style='font-size: 9pt'>12</span><span style='font-size: 9pt'>34</span>", "1234"),
    ] {
        assert_eq!(web.read("text/html", page, json!({})).await, format!("{note}\n\n{expected}"));
    }
}
