// Writes the manual's page on model configs, from the tables that read them.
#include "capplan/export/exports.h"
#include "capplan/model/config/read_model.h"
#include "capplan/render/document.h"

namespace capplan {

std::string model_reference() {
  const KnownConfigs known = list_known_configs();
  Document document{.title = "What is known of model configs"};
  document.summary = {
      say("`capplan schema models` generates this page. It lists the keys that capplan reads from a model's "
          "`config.json`. capplan can read a model of any `model_type`, as long as these keys describe it. The keys "
          "may be at the top level of the config or under `text_config`.")};

  Table fields{{"Meaning", "Key in the config (any of these names)"}};
  for (const auto& [names, meaning] : known.fields) fields.add({meaning, join(names, ", ")});
  document.table(fields);

  document.heading("Keys that cause an error");
  document.paragraph(
      say("A key that is not in the table above may change the size of the KV cache, so capplan stops with an error "
          "instead of guessing. It does this if the key is switched on (not empty, false or 0) and its name has one of "
          "these words: {}.",
          format_list(known.cache_words, "or")));
  document.paragraph(
      say("There are two exceptions. First, capplan accepts the key if its name also has one of these words: {}.",
          format_list(known.harmless_words, "or")));
  document.paragraph(say("Second, capplan accepts these keys, because they do not change any size: {}.",
                         format_list(known.harmless_keys, "or")));

  document.heading("Model families with built-in defaults");
  document.paragraph(
      say("Some model families have behaviour that is in their code but not in their configs. For example, a model may "
          "share its embedding weights with the output head, or use a sliding window in every other layer. capplan "
          "applies such defaults for these values of `model_type`: {}.",
          format_list(known.families)));
  return render_markdown(document);
}

}  // namespace capplan
