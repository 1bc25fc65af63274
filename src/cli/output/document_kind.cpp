#include "cli/output/document_kind.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"

namespace capplan::cli {
namespace {

/// The text with which a kind of document, or its title, starts.
struct DocumentSignature {
  std::string_view name;
  std::string_view start;
};

// When a title or an opening changes, add a row and keep the old one, so that older files are still recognised.
constexpr auto kReportTitles = std::to_array<DocumentSignature>({{"plan", "Capacity plan: "},
                                                                 {"diff", "Capacity plan change: "},
                                                                 {"check", "Check: "},
                                                                 {"headroom", "Headroom: "},
                                                                 {"chargeback", "Chargeback: "},
                                                                 {"simulation", "Simulated fleet: "},
                                                                 {"estimate", "First estimate"},
                                                                 {"profile", "Traffic profile"},
                                                                 {"capacity", "Capacity of one replica"},
                                                                 {"fit", "Model fit"}});
constexpr auto kOpenings = std::to_array<DocumentSignature>(
    {{"prometheus-rules", "# Written by `capplan export PLAN prometheus-rules`"},
     {"keda", "# Written by `capplan export PLAN keda`"},
     {"load-test", "#!/bin/sh\n# Written by `capplan export PLAN load-test`"},
     {"keys schema", "# Plan keys\n\nWritten by `capplan schema keys`"},
     {"models schema", "# What is known of model configs\n\n`capplan schema models`"},
     {"writers schema", "# The logs that capplan recognises\n\n`capplan schema writers`"}});
constexpr std::string_view kSpendHeader = "month,pool,holding,gpu,gpus,cost,cash,currency";

/// Reads the start of the file as it is on disk, without a byte-order mark or CRLF, which an editor or git may have
/// added.
std::string read_start(const std::string& path) {
  std::string head(kHeadBytes, '\0');
  head.resize(open_bytes(InputFile::at(path))->read(head.data(), head.size()));
  if (head.starts_with(kByteOrderMark)) head.erase(0, kByteOrderMark.size());
  return replace_all(std::move(head), "\r\n", "\n");
}

/// Parses the whole file, since its keys may be in any order, and keeps only those that tell its kind.
DocumentKind identify_json(const std::string& path) {
  // The whole file is parsed, because one that has anything after a document is the user's own.
  const auto keep = [](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    return event != Json::parse_event_t::key ||
           is_one_of(parsed.get_ref<const std::string&>(), {"kind", "format_version", "$schema", "title"});
  };
  std::ifstream file(path, std::ios::binary);
  const Json json = Json::parse(file, keep, false);
  if (!text_at(json, "format_version").empty()) return {text_at(json, "kind"), "json"};

  // A schema has a title such as "capplan plan".
  const Strings title = split(text_at(json, "title"), ' ');
  if (!text_at(json, "$schema").empty() && title.size() == 2 && title[0] == "capplan") return {title[1] + " schema"};
  return {};
}

DocumentKind identify_by_title(std::string_view title, const std::string& format) {
  for (const auto& [name, start] : kReportTitles) {
    if (title.starts_with(start)) return {std::string(name), format};
  }
  return {};
}

/// A report opens with its title and then its verdict in bold, which tells it from notes under the same title.
DocumentKind identify_markdown(std::string_view head) {
  if (head.starts_with("<!-- capplan-diff ")) return {"diff", "markdown"};
  const size_t title_end = head.find('\n');
  if (title_end == std::string_view::npos || !head.substr(title_end).starts_with("\n\n**")) return {};
  return identify_by_title(head.substr(2), "markdown");
}

DocumentKind identify_html(std::string_view head) {
  constexpr std::string_view kTag = "<title>";
  if (!has(head, kTag) || !has(head, "<div class=\"verdict")) return {};
  return identify_by_title(head.substr(head.find(kTag) + kTag.size()), "html");
}

}  // namespace

DocumentKind identify_document(const std::string& path) {
  const std::string head = read_start(path);
  if (trim(head).starts_with('{')) return identify_json(path);
  for (const auto& [name, start] : kOpenings) {
    if (head.starts_with(start)) return {std::string(name)};
  }
  if (head.starts_with(kSpendHeader)) return {"plan", "csv"};
  if (head.starts_with(kChargebackCsvHeader)) return {"chargeback", "csv"};
  if (head.starts_with("<!DOCTYPE html>")) return identify_html(head);
  if (head.starts_with("# ") || head.starts_with("<!--")) return identify_markdown(head);
  return {};
}

std::string describe_document(const DocumentKind& kind) {
  if (kind.name.empty()) return "something that capplan did not write";
  if (kind.name.ends_with(" schema")) return fmt::format("the output of `capplan schema {}`", split(kind.name, ' ')[0]);
  if (kind.format.empty()) return fmt::format("a {} export", kind.name);

  // The name comes from the file, so it may be of any length.
  constexpr size_t kLongestNameShown = 40;
  static const std::map<std::string, std::string> formats = {
      {"json", "JSON"}, {"markdown", "Markdown"}, {"html", "HTML"}, {"csv", "CSV"}};
  return fmt::format("a {} report in {}", truncate_text(kind.name, kLongestNameShown), formats.at(kind.format));
}

void check_replaceable(const std::string& path, const DocumentKind& kind) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return;
  const bool is_blank = std::filesystem::file_size(path, error) < kHeadBytes && trim(read_start(path)).empty();
  if (is_blank) return;
  const DocumentKind found = identify_document(path);
  if (!found.name.empty() && found == kind) return;

  std::string message = fmt::format("this file contains {}, and -o would replace it", describe_document(found));
  if (!kind.name.empty()) message += " with " + describe_document(kind);
  refuse(path, message, "give -o another name, or remove this file first if you no longer need it");
}

}  // namespace capplan::cli
