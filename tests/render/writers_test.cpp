#include "capplan/render/document.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("Markdown is aligned and wrapped") {
  Document document{.title = "T", .summary = {say("**{}** and `{}`", "bold", "a `b`")}};
  document.table({{"Name", ">Größe", ">Empty"}, {{"a", "10", ""}, {"long name", "2", "unknown"}}});
  CHECK(render_markdown(document) ==
        "# T\n\n**bold** and `` a `b` ``\n\n| Name      | Größe |\n|-----------|------:|\n| a         |    10 |\n| "
        "long name |     2 |\n");
  const std::string wrapped =
      render_markdown({.summary = {std::string(96, 'x') + " 33 replicas and " + std::string(81, 'y') + " - so"}});
  CHECK(has(wrapped, "\n33 replicas"));
  CHECK_FALSE(has(wrapped, "\n- so"));
}

TEST_CASE("a user's text stays text in every output") {
  const std::string hostile = R"("<img src=x> | **b** [l](u) `c` @team {{ $x }} $(id) ' \" \e[31m \n# h")";
  const std::string yaml = replace_all(chat_plan(), "the trend over six months", hostile) + "name: " + hostile +
                           "\nmonitoring.labels.model_name: " + hostile;
  const Ran markdown = capplan({"-"}, yaml);
  CHECK(markdown.says(R"(\<img src=x> \| \*\*b\*\* \[l\](u) \`c\` @&#8203;team)"));
  CHECK_FALSE(has(markdown.out, "\n# h"));
  const Ran html = capplan({"-", "--format", "html"}, yaml);
  CHECK(html.says("&lt;img src=x&gt; | **b**"));
  CHECK_FALSE(has(html.out, "<img"));
  const Ran script = capplan({"export", "-", "load-test"}, yaml);
  CHECK_FALSE(script.says("$(id)"));
  for (const Ran& ran : {markdown, html, script, plan(yaml), capplan({"export", "-", "prometheus-rules"}, yaml),
                         capplan({"-"}, yaml + "\n" + hostile + ": 1")}) {
    CHECK_FALSE(ran.says("\x1b"));
  }
}

TEST_CASE("HTML draws a chart wherever it has the data") {
  const Ran ran = capplan({source_path("examples/from-files/complete.yaml"), "--format", "html"});
  for (const char* title :
       {"The GPUs that each step adds", "What each change does to the monthly cost", "Requests per second",
        "Spend per month, USD", "Latency against the SLO", "The log against the fleet"}) {
    CHECK(ran.says(fmt::format("<figcaption>{}</figcaption>", title)));
  }
  for (const char* outside : {"<script", "src=", "href=", "url(", "nan", "inf "})
    CHECK_FALSE(has(replace_all(replace_all(ran.out, "enant", ""), "href=\"#", ""), outside));
}

TEST_CASE("the waterfall adds up and the tornado pairs its bars") {
  const Ran ran = capplan({"-", "--format", "html"}, chat_plan());
  for (const char* text : {">128 GPUs<", ">+64<", ">+29<", ">+37<", ">+6<", ">264 GPUs<", ">Peak ±30%<",
                           ">−$140,160 to +$192,720<", ">up to +$560,640<"})
    CHECK(ran.says(text));
}

TEST_CASE("the load test is at the plan's mix and around its rate") {
  const Ran ran = capplan({"export", source_path("examples/production/plan.yaml"), "load-test"});
  CHECK(ran.says("--random-input-len 1000 --random-prefix-len 1000"));
  CHECK(ran.says("--random-output-len 200"));
  for (const char* rate : {"8", "10", "12"})
    CHECK(ran.says(fmt::format("--request-rate {0} --burstiness 1 --num-prompts {1} ", rate, std::stoi(rate) * 300)));
  CHECK(ran.says("capplan capacity load-test/default --ttft 1000ms --tpot 50ms --attainment 95%"));
  CHECK(capplan({"export", "-", "load-test"}, kSmallPlan).says("needs the pool's request lengths"));
}

}  // namespace capplan::test
