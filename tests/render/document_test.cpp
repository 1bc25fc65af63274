#include "capplan/render/document.h"

#include "render/axis.h"
#include "render/contents.h"
#include "render/escape.h"
#include "render/svg.h"
#include "support.h"

namespace capplan::test {
namespace {

Strings list_tick_labels(const Axis& axis) {
  Strings labels;
  labels.reserve(axis.ticks.size());
  for (const Axis::Tick& tick : axis.ticks) labels.push_back(tick.label);
  return labels;
}

/// A document with one block on page one, and then these headings.
Document make_document_with_headings(const std::vector<Heading>& headings) {
  Document document{.blocks = {Heading{2, "Cost"}}, .page_one = 1};
  for (const Heading& heading : headings) document.add(heading);
  return document;
}

}  // namespace

TEST_CASE("only a pattern makes a span, and sentences are joined by one space") {
  CHECK(say("**{}** `{}`", "**a**", "`b`").marked() == "\x01**a**\x01 \x02`b`\x02");
  CHECK(say("**a** `b`").plain() == "a b");
  CHECK(Text("a\x01z").marked() == "a z");
  CHECK((Text("One.") += "Two.").plain() == "One. Two.");
  CHECK(((Text() += "One.") += Text()).plain() == "One.");
}

TEST_CASE("a table loses its empty columns and its unknown figures, but not an unknown name") {
  const Table table{{"Name", ">Figure", "Empty", ">Late"}, {{"unknown", "unknown"}, {"unknown", "unknown", "", "7"}}};
  const Table trimmed = table.trimmed();
  CHECK(trimmed.headers == Strings{"Name", ">Late"});
  CHECK(trimmed.rows[0][1].empty());
  CHECK(trimmed.rows[1][1].plain() == "7");

  Document document;
  document.table({{"Name"}});
  document.paragraph({});
  CHECK(document.blocks.empty());
}

TEST_CASE("Markdown's markup is escaped, and harmless punctuation is not") {
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, std::string>>{{R"(\`*[]<|~)", R"(\\\`\*\[\]\<\|\~)"},
                                                        {"peak_rps _a b_", R"(peak_rps \_a b\_)"},
                                                        {"R & D &lt &", R"(R & D \&lt &)"},
                                                        {"http://x a:b", R"(http\://x a:b)"},
                                                        {"WWW.x a.b", R"(WWW\.x a.b)"},
                                                        {"@a #1 a@b # 1", "@&#8203;a #&#8203;1 a@b # 1"}}) {
    CHECK(escape_markdown(text) == expected);
  }
  CHECK(escape_html("<a b=\"c\">&'") == "&lt;a b=&quot;c&quot;&gt;&amp;'");
  for (const char* word : {">a", "```c", "-", "##", "===", "12.", "3)"}) CHECK(starts_markdown_block(word));
  for (const char* word : {"a", "-1", "12", "1.5", ".", "12%", "#a"}) CHECK_FALSE(starts_markdown_block(word));
}

TEST_CASE("a Markdown line holds 100 columns, and an item's later lines are indented") {
  const std::string word(96, 'x');
  CHECK(render_markdown({.summary = {word + " abc"}}) == word + " abc\n");
  CHECK(render_markdown({.summary = {word + " abcd"}}) == word + "\nabcd\n");
  CHECK(render_markdown({.blocks = {List{{word + " ab"}}}}) == "- " + word + "\n  ab\n");
  CHECK(render_markdown({.summary = {"1. first", "# two"}}) == "1\\. first\n\n\\# two\n");
}

TEST_CASE("each kind of block has its form in Markdown and on a terminal") {
  const Document document{.title = "C#",
                          .marker = "mark",
                          .blocks = {Figures{{{"Bill", "$1"}}}, BarChart{}, Fold{"a<b"}, Code{"sh", "x ``` y\n"}}};
  CHECK(render_markdown(document) ==
        "<!-- mark -->\n### C\\#\n\n- Bill: **$1**\n\n<details><summary>a&lt;b</summary>\n\n````sh\nx ``` y\n````\n\n"
        "</details>\n");
  CHECK(render_markdown(document, Markup::kTerminal) ==
        "### \x1b[1mC#\x1b[0m\n\n- Bill: \x1b[1m$1\x1b[0m\n\n### \x1b[1ma<b\x1b[0m\n\nx ``` y\n");
  CHECK(has(render_markdown({.blocks = {Table{{"A"}, {{say("`a|b`")}}}}}), "| `a\\|b` |"));
}

TEST_CASE("anchors are numbered as GitHub numbers them, and many parts lose their sections") {
  const Document document = make_document_with_headings({{2, "Pool a.b_c"}, {3, "Cost"}, {2, "Z"}, {3, "Cost"}});
  Strings anchors;
  for (const ContentsEntry& entry : list_contents(document)) anchors.push_back(entry.anchor);
  CHECK(anchors == Strings{"pool-ab_c", "cost-1", "z", "cost-2"});
  CHECK(has(render_markdown(document), "- [Z](#z): [Cost](#cost-2)\n"));
  CHECK(has(render_html(document), "<li><a href=\"#z\">Z</a>: <a href=\"#cost-2\">Cost</a></li>"));
  CHECK(list_contents({.blocks = {Heading{2, "A"}}}).empty());

  std::vector<Heading> headings;
  for (size_t parts = 1; parts <= 9; ++parts) {
    headings.insert(headings.end(), {{2, "Part"}, {3, "Section"}});
    const Document long_document = make_document_with_headings(headings);
    CHECK(arrange_contents(long_document).size() == parts);
    CHECK(arrange_contents(long_document).back().size() == (parts <= 8 ? 2 : 1));
  }
}

TEST_CASE("HTML keeps dates whole, and marks an alarm, a wide table and a crowded page") {
  CHECK(has(render_html({.summary = {say("By 2026-10-01, **not** `2026-13-01`")}}),
            "<p>By <time>2026-10-01</time>, <strong>not</strong> <code>2026-13-01</code></p>"));
  CHECK(has(render_html({.alarm = true}), "class=\"verdict alarm\""));

  const auto table_html = [](const std::string& cell) { return render_html({.blocks = {Table{{"H"}, {{cell}}}}}); };
  CHECK(has(table_html("2026-10-01"), "<td class=\"d\">"));
  CHECK(has(table_html(std::string(22, 'x')), "<td class=\"w\">"));
  CHECK(has(table_html(std::string(45, 'x')), "<td>"));
  CHECK(has(table_html(std::string(46, 'x')), "<td data-h=\"H\">"));

  const auto page_html = [](size_t lines) {
    return render_html({.blocks = {List{std::vector<Text>(lines, "x")}}, .page_one = 1});
  };
  CHECK(has(page_html(10), "--print-size:100%"));
  CHECK(has(page_html(60), "--print-size:8"));
  CHECK(has(page_html(500), "--print-size:70%"));
}

TEST_CASE("a number axis includes 0 and has round steps") {
  CHECK(list_tick_labels(make_number_axis(3, 10, 5)) == Strings{"0", "2", "4", "6", "8", "10"});
  CHECK(list_tick_labels(make_number_axis(0, 11, 5)) == Strings{"0", "5", "10", "15"});
  CHECK(list_tick_labels(make_number_axis(0, 26'000, 5)) == Strings{"0", "10k", "20k", "30k"});
  CHECK(list_tick_labels(make_number_axis(0, 2e9, 4)) == Strings{"0", "500M", "1B", "1.5B", "2B"});
  CHECK(make_number_axis(0, 0, 5).high == 1);

  const Axis axis = make_number_axis(-30, 70, 5);
  CHECK(axis.low == -40);
  CHECK(axis.high == 80);
  CHECK(axis.locate(20) == 0.5);
  CHECK(axis.locate(500) == 1);
}

TEST_CASE("a time axis is labelled in minutes, hours, days or months") {
  const double start = Date::parse("2026-10-01")->seconds();
  const auto labels = [&](double span) { return list_tick_labels(make_time_axis(start, start + span, 3)); };
  CHECK(labels(5 * kMinute) == Strings{"00:00", "00:02", "00:04"});
  CHECK(labels(40 * kMinute) == Strings{"00:00", "00:15", "00:30"});
  CHECK(labels(20 * kHour) == Strings{"00:00", "07:00", "14:00"});
  CHECK(labels(7 * kDay) == Strings{"2026-10-01", "2026-10-04", "2026-10-07"});
  CHECK(labels(365 * kDay) == Strings{"2026-10", "2027-02", "2027-06", "2027-10"});
}

TEST_CASE("bars and lines are drawn where their values lie") {
  const std::string bars = draw_bar_chart({.bars = {{"Sum", 0, 10, "", true}, {"Up", 2, 6}, {"Down", 6, 5}}});
  CHECK(has(bars, R"(<rect class="c0" x="0.00%" width="100.00%" y="27")"));
  CHECK(has(bars, R"(<rect class="c1" x="20.00%" width="40.00%" y="65")"));
  CHECK(has(bars, R"(<rect class="c2" x="50.00%" width="10.00%" y="103")"));
  CHECK(draw_bar_chart({}).empty());

  // The plot is 200 pixels high and 1,000 units wide, and both axes end at 10.
  const std::string lines =
      draw_line_chart({.lines = {{"A", {{0, 10}, {10, 2.5}}}}, .markers = {{"Left", 2}, {"Outside", 11}}});
  CHECK(has(lines, R"(points="0.0,0.0 1000.0,150.0 ")"));
  CHECK(has(lines, R"(<text x="20.00%" y="220" text-anchor="start" class="mark" dx="5">Left<)"));
  CHECK_FALSE(has(lines, "Outside"));
  CHECK(draw_line_chart({.lines = {{"A", {{0, 10}}}}}).empty());
}

}  // namespace capplan::test
