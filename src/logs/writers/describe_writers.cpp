// Puts the table of writers into words, for the manual.
#include <fmt/format.h>

#include "capplan/logs/known_writers.h"
#include "logs/writers/writer.h"

namespace capplan {
namespace {

std::string describe_writer_slot(const logs::Binding& binding) {
  using namespace logs;
  static const std::map<size_t, const char*> meanings = {{kTime, "When the request began"},
                                                         {kPrompt, "Prompt tokens, including cached tokens"},
                                                         {kInput, "Prompt tokens, excluding cache reads and writes"},
                                                         {kOutput, "Output tokens"},
                                                         {kCached, "Cached tokens"},
                                                         {kCacheRead, "Tokens read from the cache"},
                                                         {kCacheWrite, "Tokens written to the cache"},
                                                         {kReasoning, "Reasoning tokens, added to the output"},
                                                         {kTotal, "Total tokens"},
                                                         {kEnd, "When the request ended"},
                                                         {kFirstToken, "When the first token arrived"},
                                                         {kTtftColumn, "Time to first token (TTFT)"},
                                                         {kE2eColumn, "End-to-end latency (E2E)"},
                                                         {kHashIds, "Prefix hashes"},
                                                         {kRequestId, "Request id"},
                                                         {kStatus, "Status"},
                                                         {kModel, "Model"},
                                                         {kTenant, "Tenant"},
                                                         {kPriority, "Priority"},
                                                         {kSession, "Session"},
                                                         {kFirstLabel, "A label, not a session id"}};
  return meanings.at(binding.is_end ? kEnd : binding.slot);
}

std::string name_writer_unit(double seconds) { return seconds == 1 ? "seconds" : "milliseconds"; }

KnownWriter describe_writer(const logs::Writer& writer) {
  KnownWriter known{writer.name, writer.source, writer.note};
  Strings marks;
  for (const Strings& paths : writer.marks) marks.push_back(format_list(paths));
  known.fields.emplace_back("Recognised by", join(marks, "; or "));

  for (const auto& [binding, paths] : writer.columns) {
    std::string text = replace_all(replace_all(paths, "|", " or "), " + ", ", plus ");
    if (binding.seconds_per_unit > 0) text += ", in " + name_writer_unit(binding.seconds_per_unit);
    known.fields.emplace_back(describe_writer_slot(binding), text);
  }
  constexpr std::array kEffects = {"The request failed if", "The row is not counted if", "The row is counted only if"};
  for (const logs::RowRule& rule : writer.rules) {
    known.fields.emplace_back(kEffects.at(rule.effect),
                              fmt::format("{} is {}", rule.path, format_list(rule.values, "or")));
  }
  if (writer.time_unit > 0) known.fields.emplace_back("Unit of relative times", name_writer_unit(writer.time_unit));
  if (writer.latency_unit > 0) known.fields.emplace_back("Unit of latencies", name_writer_unit(writer.latency_unit));
  if (!writer.ignored.empty())
    known.fields.emplace_back("Other numbers are ignored in", format_list(writer.ignored, "or"));
  return known;
}

}  // namespace

std::vector<KnownWriter> list_known_writers() {
  std::vector<KnownWriter> known;
  std::ranges::transform(logs::list_writers(), std::back_inserter(known), describe_writer);
  return known;
}

}  // namespace capplan
