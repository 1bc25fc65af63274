// What the name of a column says about it.
#include "logs/columns/column_names.h"

#include <unordered_map>

#include "capplan/util/units.h"

namespace capplan::logs {
namespace {

constexpr int kByWordsRank = 30;  // behind the names of known formats

/// Folded names, the most trusted first.
const std::unordered_map<std::string, Binding>& aliases() {
  static const auto table = [] {
    std::unordered_map<std::string, Binding> all;
    const auto add = [&](size_t slot, std::string_view names, int rank = 1) {
      for (const std::string& name : split(names, ' ')) all[name] = {slot, rank++};
    };
    add(kTime,
        "starttime starttimeunixnano timestamp arrivedat arrivaltime createdat created time datetime ts "
        "timestamputc timeutc eventtime timestampms timems timestamps timestampseconds timestampus timestampns hour t");
    add(kDate, "date day");
    add(kEnd, "endtime endtimeunixnano completedat finishedat endedat");
    add(kFirstToken, "completionstarttime firsttokentime firsttokenat");
    add(kTtftColumn, "genairesponsetimetofirstchunk genaiservertimetofirsttoken genailatencytimetofirsttoken");
    add(kE2eColumn, "genaiserverrequestduration genailatencye2e");
    for (auto& [name, binding] : all) {
      if (binding.slot == kTtftColumn || binding.slot == kE2eColumn) binding.seconds_per_unit = 1;  // OpenTelemetry
    }
    add(kReplicas, "replicas readyreplicas replicasready numreplicas");
    add(kPrompt, "prompttokens genaiusageinputtokens contexttokens requesttokens numprefilltokens");
    add(kInput, "inputtokens usagedetailsinput usageinput");
    add(kOutput,
        "completiontokens outputtokens generatedtokens responsetokens numdecodetokens usagedetailsoutput usageoutput");
    // These do not say that they count tokens, so any column that does wins.
    add(kPrompt, "inputlength in", 2 * kByWordsRank);
    add(kOutput, "outputlength out", 2 * kByWordsRank);
    add(kCached,
        "prompttokensdetailscachedtokens inputtokensdetailscachedtokens genaiusagecachereadinputtokens cachedtokens "
        "inputcachedtokens prompttokensdetails inputtokensdetails");
    add(kCacheRead, "cachereadinputtokens usagedetailsinputcacheread usagedetailsinputcachedtokens");
    add(kCacheWrite, "cachecreationinputtokens cachewriteinputtokens usagedetailsinputcachecreation");
    add(kRequests,
        "requests apirequests requestcount numrequests totalrequests requeststotal nummodelrequests nrequests calls "
        "count");
    add(kFailedRequests, "failedrequests");
    add(kRps, "rps qps requestspersecond requestrate reqs requestss rpm requestsperminute");
    add(kValue, "value");
    add(kStatus, "status responsecode statuscode httpstatus httpresponsestatuscode otelstatuscode level");
    add(kError, "errorinformationerrorcode errortype errorcode errorstr error errormessage exceptiontype iserror");
    add(kResponseCacheHit, "cachehit");
    add(kHashIds, "hashids");
    add(kChatId, "chatid");
    add(kSpanId, "spanid contextspanid");
    add(kTraceId, "traceid contexttraceid");
    add(kParentId, "parentspanid parentobservationid parentrunid parentid");
    add(kObject, "object");
    add(kOperation, "genaioperationname calltype openinferencespankind traceloopspankind runtype operation type");
    add(kMethod, "method httpmethod requestmethod httprequestmethod");
    add(kPath, "path xenvoyoriginpath urlpath httproute requesturi uri endpoint");
    add(kRequestId, "requestid xrequestid reqid genairesponseid responseid generationid id");
    add(kNestedJson, "metadata usage attributes");
    add(kModel, "model genairequestmodel genairesponsemodel modelname modelgroup modelpermaslug modelid");
    add(kTenant, "tenant tenantid team userapikeyteamalias teamid userapikeyteamid customer customerid organizationid");
    add(kPriority, "priority servicetier");
    for (const char* name : {"arrivedat", "timestamps", "timestampseconds", "t"}) all[name].seconds_per_unit = 1;
    for (const char* name : {"timestampms", "timems"}) all[name].seconds_per_unit = 1e-3;
    for (const char* name : {"rpm", "requestsperminute"}) all[name].seconds_per_unit = kMinute;
    for (const char* name : {"type", "operation", "in", "out", "t", "level"}) all[name].is_vague = true;
    all["timestampus"].seconds_per_unit = 1e-6;
    all["timestampns"].seconds_per_unit = 1e-9;
    all["hour"].is_hour = true;
    all["responsetokens"].zero_is_failure = true;
    all["genairequestmodel"].null_is_not_model = true;
    return all;
  }();
  return table;
}

/// A count of tokens by any name: tokens_prompt, outputTokenCount, avg_input_tok.
std::optional<Binding> token_binding(const Strings& words) {
  if (!names_tokens(words)) return std::nullopt;
  Binding binding{.rank = kByWordsRank + static_cast<int>(words.size()), .is_mean = names_a_mean(words)};
  if (has_word(words, "cache cached")) {
    if (has_word(words, "miss non not")) return std::nullopt;
    binding.slot = has_word(words, "write creation") ? kCacheWrite : kCached;
    if (has_word(words, "read") && has_word(words, "input")) binding.slot = kCacheRead;
    return binding;
  }
  const bool reads = has_word(words, "prompt input in context prefill");
  const bool writes = has_word(words, "completion output out generated generation gen response decode candidates");
  if (reads == writes) return std::nullopt;
  binding.slot = writes ? kOutput : has_word(words, "input in") ? kInput : kPrompt;
  return binding;
}

/// A request's own latency by any name: ttft_ms, timeToFirstToken, Envoy's response_duration.
std::optional<Binding> latency_binding(Strings words) {
  const double unit = unit_among(words);
  std::erase_if(words, [](const std::string& word) { return unit_among({word}) > 0 || word == "in"; });
  const std::string name = join(words, "");
  const bool is_ttft = is_one_of(name, {"ttft", "timetofirsttoken", "firsttokenlatency", "ttfb", "timetofirstbyte",
                                        "responseduration", "upstreamheadertime"});
  if (!is_ttft && !is_one_of(name, {"e2e", "e2el", "e2elatency", "latency", "duration", "elapsed", "totallatency",
                                    "totalduration", "totaltime", "requestduration", "requestlatency", "responsetime"}))
    return std::nullopt;
  return Binding{is_ttft ? kTtftColumn : kE2eColumn, kByWordsRank + (unit > 0 ? 0 : 1), unit};
}

std::optional<Binding> alias_of(std::string_view path) {
  const std::string name = folded(path);
  for (const std::string_view prefix : {"", "genaiusage", "usage"}) {
    if (!name.starts_with(prefix)) continue;
    if (const auto found = aliases().find(name.substr(prefix.size())); found != aliases().end()) {
      if (prefix.empty() || is_token_slot(found->second.slot)) return found->second;
    }
  }
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos || !is_wrapper(path.substr(0, dot))) return std::nullopt;
  auto inner = alias_of(path.substr(dot + 1));
  if (!inner || inner->is_vague || (inner->slot >= kRequests && inner->slot <= kValue)) return std::nullopt;
  inner->rank += 100;
  return inner;
}

/// Grafana names a column by its query.
std::optional<Binding> query_binding(std::string_view path) {
  const std::string query = lower(path);
  if (!has(query, "request") || has(query, "token") || has(query, "seconds") || has(query, "*") || has(query, "/ "))
    return std::nullopt;
  if (has(query, "rate(")) return Binding{kRps, 50};
  if (!has(query, "increase(")) return std::nullopt;
  // It counts over its own range, whatever the step between the rows.
  const size_t open = query.rfind('[');
  const Maybe range =
      open == std::string::npos ? std::nullopt : parse_duration(split(query.substr(open + 1), ']')[0]).value;
  return range >= 1.0 ? Binding{kRps, 50, *range} : Binding{kRequests, 50};
}

/// Whether two names can be the same once they are folded, judging by their first letters and without copying them.
inline bool may_be_same_name(std::string_view a, std::string_view b) {
  for (size_t i = 0; i < std::min(a.size(), b.size()) && is_alnum(a[i]) && is_alnum(b[i]); ++i) {
    if ((a[i] | ' ') != (b[i] | ' ')) return false;
  }
  return true;
}

/// Whether `name` begins like one of the known names of a time or a date.
bool may_name_a_time(std::string_view name) {
  static const auto by_initial = [] {
    std::array<Strings, 128> names;
    for (const auto& [alias, binding] : aliases()) {
      if (binding.slot <= kDate && !binding.is_vague) names.at(alias[0]).push_back(alias);
    }
    return names;
  }();
  if (name.empty()) return false;
  return !is_alnum(name[0]) || std::ranges::any_of(by_initial.at(name[0] | ' '), [&](const std::string& alias) {
    return may_be_same_name(name, alias);
  });
}

}  // namespace

bool is_same_name(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty()) return a == b;
  return may_be_same_name(a, b) && folded(a) == folded(b);
}

bool names_a_time(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (!may_name_a_time(name) && (dot == std::string_view::npos || !may_name_a_time(name.substr(dot + 1)))) return false;
  const std::optional<Binding> binding = alias_of(name);
  return binding && binding->slot <= kDate && !binding->is_vague;
}

bool names_tokens(const Strings& words) {
  return has_word(words, "token tokens tok toks tkn") &&
         !has_word(words,
                   "max min limit budget remaining per cost price usd spend ms s sec seconds time latency rate ratio "
                   "median p50 p90 p95 p99 reasoning thoughts audio image text tool prediction uncached details id ids "
                   "first");
}

double unit_among(const Strings& words) {
  if (has_word(words, "ms msec millis milliseconds")) return 1e-3;
  if (has_word(words, "us micros microseconds")) return 1e-6;
  if (has_word(words, "ns nanos nanoseconds")) return 1e-9;
  return has_word(words, "s sec secs seconds") ? 1 : 0;
}

bool names_a_mean(const Strings& words) { return has_word(words, "mean avg average"); }

bool names_a_total(std::string_view label) {
  return label == "*" ||
         is_one_of(folded(label), {"total", "totals", "grandtotal", "subtotal", "sum", "all", "overall"});
}

bool is_wrapper(std::string_view segment) {
  return is_one_of(folded(segment), {"usage", "metadata", "usageobject", "additionalusagevalues", "response", "body",
                                     "message", "attributes", "spanattributes", "jsonpayload", "fields"});
}

bool may_hold_columns(std::string_view segment) {
  return is_wrapper(segment) ||
         is_one_of(folded(segment), {"prompttokensdetails", "inputtokensdetails", "genai", "request", "cacheread",
                                     "context", "status", "operation", "usagedetails", "error", "errorinformation"});
}

std::optional<Binding> binding_by_name(std::string_view path) {
  const Strings words = words_of(path);
  std::optional<Binding> binding = alias_of(path);
  if (!binding) binding = query_binding(path);
  if (!binding) binding = latency_binding(words);
  if (!binding) binding = token_binding(words);
  if (binding) binding->may_be_counter = has_word(words, "total counter cumulative");
  return binding;
}

}  // namespace capplan::logs
