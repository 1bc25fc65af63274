// Writes the manual's page on plan keys, from the table that defines them.
#include <fmt/format.h>

#include "capplan/export/exports.h"
#include "capplan/model/gpus.h"
#include "capplan/plan/keys/values.h"
#include "capplan/render/document.h"

namespace capplan {
namespace {

/// The keys under one heading of the page.
struct KeySection {
  std::string heading;
  Table table{{"Key", "Allowed values", "Default", "Meaning"}};
};

/// Returns the section of the plan that a key is in, such as "traffic", or "" for a key that stands by itself.
std::string find_key_section(const std::string& key) {
  if (!has(key, ".") || is_under(key, "fails_over_to"_key)) return "";
  return split(key, '.')[0];
}

/// The keys without a section that open the table are those of the top level. The later ones belong to a pool.
std::string choose_key_heading(const std::string& section, size_t headings_so_far) {
  if (section == "actual") return "actual (only in an actuals file)";
  if (!section.empty()) return section;
  return headings_so_far > 1 ? "In a pool" : "The top level";
}

std::vector<Text> make_key_row(const KeySpec& field, const std::string& section) {
  std::string key = field.key;
  if (!section.empty()) key.erase(0, section.size() + 1);
  key = replace_all(replace_all(key, "**", "KEY"), "*", "NAME");

  const bool is_in_both_files = (field.rules.scope & kInActuals) != 0 && (field.rules.scope & kInPlan) != 0;
  return {say("`{}`{}", key, is_in_both_files ? " †" : ""), describe_allowed_values(field), field.default_text,
          field.help};
}

std::vector<KeySection> tabulate_keys() {
  std::vector<KeySection> sections;
  for (const KeySpec& field : key_table()) {
    // A holding may restate keys of its pool. Those are listed once, for the pool.
    if (field.restates != nullptr) continue;

    const std::string section = find_key_section(field.key);
    const std::string heading = choose_key_heading(section, sections.size());
    if (sections.empty() || sections.back().heading != heading) sections.push_back({heading});
    sections.back().table.add(make_key_row(field, section));
  }
  return sections;
}

}  // namespace

std::string key_reference() {
  Document document{
      .title = "Plan keys",
      .summary = {say("Written by `capplan schema keys`. This page lists every key of a plan file. A plan needs only "
                      "the peak traffic and the capacity per replica, and all other keys are optional. A † marks a key "
                      "that you can also use in an actuals file, which tells `capplan check` what really happened.")}};
  for (const KeySection& section : tabulate_keys()) {
    document.heading(section.heading);
    document.table(section.table);
  }

  Table gpus{{"replica.gpu"_key, ">Memory in GiB, as CUDA reports it"}};
  for (const Gpu& gpu : gpu_catalogue()) gpus.add({gpu.name, fmt::format("{:.2f}", gpu.gib)});
  document.heading("The GPU catalogue");
  document.table(gpus);
  return render_markdown(document);
}

}  // namespace capplan
