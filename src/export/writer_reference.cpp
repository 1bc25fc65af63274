// Writes the manual's page on the programs whose logs are recognised, from the table that reads them.
#include "capplan/export/exports.h"
#include "capplan/logs/known_writers.h"
#include "capplan/render/document.h"

namespace capplan {

std::string writer_reference() {
  Document document{.title = "The logs that capplan recognises"};
  document.summary = {
      say("`capplan schema writers` generates this page. It lists the programs whose logs capplan recognises, and the "
          "fields that it reads from each log. Case and punctuation do not matter in a field name. A dot means a "
          "nested JSON field, so `usage.prompt_tokens` is `prompt_tokens` inside `usage`. capplan finds the fields "
          "that are not listed here, such as most times and statuses, by their names, as it does in any other log.")};
  for (const KnownWriter& writer : list_known_writers()) {
    document.heading(writer.name);
    Table table{{"Meaning", "In the log"}};
    for (const auto& [meaning, place] : writer.fields) table.add({meaning, place});
    document.table(table);
    Text text;
    if (!writer.note.empty()) text += writer.note;
    document.paragraph(text += say("Source: {}.", writer.source));
  }
  return render_markdown(document);
}

}  // namespace capplan
