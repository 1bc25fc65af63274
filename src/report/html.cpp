#include <fmt/format.h>

#include "report/svg.h"

namespace capplan {
namespace {

constexpr std::string_view kStyleSheet = R"(
:root{color-scheme:light dark;--ink:#1c2330;--soft:#566173;--paper:#fff;--panel:#f2f5f9;--rule:#dbe1ea;
--c0:#1f62c4;--c1:#c2570c;--c2:#0d7d6c;--c3:#8347b8}
@media screen and (prefers-color-scheme:dark){:root{--ink:#e5e9f0;--soft:#a3aebf;--paper:#13171e;--panel:#1d242f;
--rule:#323c4b;--c0:#6ea8fe;--c1:#f5a05c;--c2:#4cc9b3;--c3:#c49bf0}}
*{box-sizing:border-box}
body{margin:0;background:var(--paper);color:var(--ink);font:16px/1.55 system-ui,-apple-system,"Segoe UI",sans-serif;
overflow-wrap:break-word}
main{max-width:56rem;margin:0 auto;padding:2rem 1rem 4rem}
h1{font-size:1.7rem;line-height:1.2;margin:0 0 1.1rem}
h2{font-size:1.25rem;margin:2.4rem 0 .6rem;padding-top:1rem;border-top:1px solid var(--rule)}
h3{font-size:1.05rem;margin:1.8rem 0 .4rem}
p,li{max-width:46rem}ul{padding-left:1.2rem}li{margin:.35rem 0}
.verdict{background:var(--panel);border-left:4px solid var(--c0);border-radius:4px;padding:.3rem 1.2rem}
.verdict p:first-child>strong:first-child{display:block;font-size:1.3rem;line-height:1.3;margin-bottom:.4rem}
code,pre{font:.86em ui-monospace,SFMono-Regular,Consolas,monospace}
pre{background:var(--panel);border-radius:4px;padding:.8rem;white-space:pre-wrap}
.table{overflow-x:auto;margin:1rem 0}
table{border-collapse:collapse;min-width:min(100%,32rem);font-size:.92rem;font-variant-numeric:tabular-nums}
th,td{padding:.35rem .7rem;text-align:left;vertical-align:top;border-bottom:1px solid var(--rule)}
th{color:var(--soft);font-weight:600;vertical-align:bottom;border-bottom-width:2px}
th:first-child,td:first-child{padding-left:0}.n{text-align:right}td.n,td.w{white-space:nowrap}
summary{cursor:pointer;font-weight:600;margin-top:1.2rem}
figure{margin:1.4rem 0}figcaption{font-weight:600;font-size:.95rem}
.key{color:var(--soft);font-size:.85rem}.key span{display:inline-block;margin-right:1rem}
.key i{display:inline-block;width:1.3rem;margin-right:.35rem;border-top:3px solid;vertical-align:middle}
.key .dashed{border-top-style:dashed}
.plot{padding:0 1.6rem 0 3.4rem}.plot.bars{padding:0 1.6rem 0 1rem}
svg{display:block;overflow:visible;font-size:12px}text{fill:var(--soft)}
text.name{fill:var(--ink);font-size:13px}text.name,text.mark{paint-order:stroke;stroke:var(--paper);stroke-width:4px}
.grid{stroke:var(--rule)}.zero{stroke:var(--soft)}.mark{fill:var(--ink)}line.mark{stroke:var(--ink);stroke-dasharray:2 3}
polyline{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round;vector-effect:non-scaling-stroke}
polyline.dashed{stroke-dasharray:6 4}rect,circle{fill:currentColor}
.c0{color:var(--c0)}.c1{color:var(--c1)}.c2{color:var(--c2)}.c3{color:var(--c3)}
@media (max-width:32rem){body{font-size:15px}table{font-size:.82rem}th,td{padding:.3rem .4rem}td.w{white-space:normal}}
@page{margin:16mm}
@media print{body{font-size:10.5pt}main{max-width:none;padding:0}.table{overflow:visible}table{font-size:9pt}
h2,h3,summary,figcaption{break-after:avoid}figure,tr,pre,.verdict{break-inside:avoid}*{print-color-adjust:exact}}
)";

std::string inline_html(const Text& text) {
  std::string out;
  bool bold = false;
  bool code = false;
  for (const char c : escape_html(text.marked())) {
    if (c == Text::kBold) {
      out += std::exchange(bold, !bold) ? "</strong>" : "<strong>";
    } else if (c == Text::kCode) {
      out += std::exchange(code, !code) ? "</code>" : "<code>";
    } else {
      out += c;
    }
  }
  return out;
}

struct HtmlWriter {
  std::string out;
  bool folded = false;

  void operator()(const Heading& heading) {
    out += fmt::format("<h{0}>{1}</h{0}>\n", heading.level, inline_html(heading.text));
  }
  void operator()(const Paragraph& paragraph) { out += fmt::format("<p>{}</p>\n", inline_html(paragraph.text)); }
  void operator()(const Code& code) { out += fmt::format("<pre>{}</pre>\n", escape_html(trim(code.text))); }
  void operator()(const BarChart& chart) { out += figure_of(chart); }
  void operator()(const LineChart& chart) { out += figure_of(chart); }
  void operator()(const List& list) {
    out += "<ul>\n";
    for (const Text& item : list.items) out += fmt::format("<li>{}</li>\n", inline_html(item));
    out += "</ul>\n";
  }
  // Open, because a closed one would not be printed.
  void operator()(const Fold& fold) {
    out += fmt::format("{}<details open><summary>{}</summary>\n", std::exchange(folded, true) ? "</details>\n" : "",
                       inline_html(fold.summary));
  }
  void operator()(const Table& table) {
    const auto right = [&](size_t column) { return table.headers[column].starts_with('>'); };
    out += "<div class=\"table\"><table>\n<thead><tr>";
    for (size_t i = 0; i < table.headers.size(); ++i) {
      out += fmt::format("<th scope=\"col\"{}>{}</th>", right(i) ? " class=\"n\"" : "",
                         inline_html(table.headers[i].substr(right(i) ? 1 : 0)));
    }
    out += "</tr></thead>\n<tbody>\n";
    for (const auto& row : table.rows) {
      out += "<tr>";
      for (size_t i = 0; i < row.size(); ++i) {
        const bool unbroken = right(i) || Date::parse(row[i].plain());
        out += fmt::format("<td{}>{}</td>",
                           unbroken                       ? " class=\"n\""
                           : row[i].marked().size() <= 22 ? " class=\"w\""
                                                          : "",
                           inline_html(row[i]));
      }
      out += "</tr>\n";
    }
    out += "</tbody></table></div>\n";
  }
};

}  // namespace

std::string html_of(const Document& document) {
  HtmlWriter writer;
  writer.out = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<main>\n<h1>{0}</h1>\n<div class=\"verdict\">\n",
      inline_html(document.title), kStyleSheet);
  for (const Text& text : document.summary) writer(Paragraph{text});
  writer.out += "</div>\n";
  for (const Block& block : document.blocks) std::visit(writer, block);
  return writer.out + (writer.folded ? "</details>\n" : "") + "</main>\n</body>\n</html>\n";
}

}  // namespace capplan
