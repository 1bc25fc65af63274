// Writes the manual's page on model configs, from the tables that read them.
#include "capplan/export/exports.h"
#include "capplan/model/config/read_model.h"
#include "capplan/render/document.h"

namespace capplan {

std::string model_reference() {
  const KnownConfigs known = list_known_configs();
  Document document{.title = "What is known of model configs"};
  document.summary = {
      say("`capplan schema models` writes this page. A model of any `model_type` is read if it is made "
          "of these parts, at the top of its config or under `text_config`.")};

  Table fields{{"Says", "Under any of these names"}};
  for (const auto& [names, meaning] : known.fields) fields.add({meaning, join(names, ", ")});
  document.table(fields);

  document.heading("What is refused");
  document.paragraph(
      say("Any other key that is switched on and has one of these words: {}.", format_list(known.cache_words, "or")));
  document.paragraph(say("Unless it also has one of these: {}.", format_list(known.harmless_words, "or")));
  document.paragraph(say("Or is one of these keys, which change no size: {}.", format_list(known.harmless_keys, "or")));

  document.heading("Families with defaults");
  document.paragraph(
      say("The code of these does things that their configs leave out, such as tying the head or "
          "alternating windows, and those are applied: {}.",
          format_list(known.families)));
  return render_markdown(document);
}

}  // namespace capplan
