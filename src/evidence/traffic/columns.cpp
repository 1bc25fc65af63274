#include "evidence/traffic/columns.h"

#include <unordered_map>

#include "capplan/core/units.h"

namespace capplan {

const Strings& column_roles() {
  static const Strings roles = {"time", "prompt_tokens", "output_tokens", "cached_tokens", "requests",
                                "rps",  "status",        "model",         "tenant",        "priority"};
  return roles;
}

namespace logs {
namespace {

constexpr std::array<size_t, 10> kRoleSlots = {kTime, kPrompt, kOutput, kCached, kRequests,
                                               kRps,  kStatus, kModel,  kTenant, kPriority};

/// Folded names, the most trusted first.
const std::unordered_map<std::string, Binding>& aliases() {
  static const auto table = [] {
    std::unordered_map<std::string, Binding> all;
    const auto add = [&](size_t slot, std::string_view names) {
      int rank = 1;
      for (const std::string& name : split(names, ' ')) all[name] = {slot, rank++};
    };
    add(kTime,
        "starttime starttimeunixnano timestamp arrivedat arrivaltime createdat created time datetime ts "
        "timestamputc timeutc eventtime timestampms timems timestamps timestampseconds timestampus timestampns hour");
    add(kDate, "date day");
    add(kPrompt, "prompttokens genaiusageinputtokens contexttokens requesttokens numprefilltokens inputlength");
    add(kInput, "inputtokens");
    add(kOutput, "completiontokens outputtokens generatedtokens responsetokens numdecodetokens outputlength");
    add(kCached,
        "prompttokensdetailscachedtokens inputtokensdetailscachedtokens genaiusagecachereadinputtokens cachedtokens "
        "inputcachedtokens");
    add(kCacheRead, "cachereadinputtokens");
    add(kCacheWrite, "cachecreationinputtokens cachewriteinputtokens");
    add(kRequests,
        "requests apirequests requestcount numrequests totalrequests nummodelrequests nrequests calls count");
    add(kFailedRequests, "failedrequests");
    add(kRps, "rps qps requestspersecond requestrate reqs requestss");
    add(kValue, "value");
    add(kStatus, "status responsecode statuscode httpstatus httpresponsestatuscode");
    add(kResponseCacheHit, "cachehit");
    add(kHashIds, "hashids");
    add(kChatId, "chatid");
    add(kSpanId, "spanid contextspanid");
    add(kObject, "object");
    add(kRequestId, "requestid");
    add(kNestedJson, "metadata usage attributes");
    add(kModel, "model genairequestmodel genairesponsemodel modelname modelgroup");
    add(kTenant, "tenant tenantid team userapikeyteamalias teamid userapikeyteamid customer customerid organizationid");
    add(kPriority, "priority servicetier");
    for (const char* name : {"arrivedat", "timestamps", "timestampseconds"}) all[name].seconds_per_unit = 1;
    for (const char* name : {"timestampms", "timems"}) all[name].seconds_per_unit = 1e-3;
    all["timestampus"].seconds_per_unit = 1e-6;
    all["timestampns"].seconds_per_unit = 1e-9;
    all["hour"].is_hour = true;
    all["responsetokens"].zero_is_failure = true;
    all["genairequestmodel"].null_is_not_model = true;
    return all;
  }();
  return table;
}

/// Objects that hold the fields without changing what they mean.
bool is_wrapper(std::string_view segment) {
  return is_one_of(folded(segment), {"usage", "metadata", "usageobject", "additionalusagevalues", "response", "body",
                                     "message", "attributes", "spanattributes", "jsonpayload", "fields"});
}

std::optional<Binding> alias_of(std::string_view path) {
  const std::string name = folded(path);
  for (const std::string_view prefix : {"", "genaiusage", "usage"}) {
    if (!name.starts_with(prefix)) continue;
    if (const auto found = aliases().find(name.substr(prefix.size())); found != aliases().end()) {
      if (prefix.empty() || (found->second.slot >= kPrompt && found->second.slot <= kCacheWrite)) return found->second;
    }
  }
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos || !is_wrapper(path.substr(0, dot))) return std::nullopt;
  auto inner = alias_of(path.substr(dot + 1));
  if (inner && inner->slot >= kRequests && inner->slot <= kValue) return std::nullopt;
  if (inner) inner->rank += 100;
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

bool same_name(std::string_view given, std::string_view path) {
  return given == path || (!folded(given).empty() && folded(given) == folded(path));
}

}  // namespace

Columns::Columns(const LogOptions& options, const std::vector<LogFilter>& filters) {
  for (size_t role = 0; role < kRoleSlots.size(); ++role) {
    if (const auto found = options.columns.find(column_roles()[role]); found != options.columns.end())
      given_[kRoleSlots.at(role)] = found->second;
  }
  const auto add = [&](const std::string& name) {
    if (slot_of(name) == slots()) named_.push_back(name);
  };
  for (const std::string& name : options.by) add(name);
  for (const LogFilter& filter : filters) {
    for (const auto& [name, globs] : filter.where) add(name);
  }
  if (slots() > kMaxSlots) refuse("", "`by` and `where` name more than 40 columns", "name fewer");
}

size_t Columns::slot_of(const std::string& name) const {
  const std::string role = folded(name);
  if (role == "model") return kModel;
  if (role == "tenant") return kTenant;
  if (role == "priority") return kPriority;
  return kFirstNamed + (std::ranges::find(named_, name) - named_.begin());
}

std::optional<Binding> Columns::known_binding(std::string_view path) const {
  auto binding = alias_of(path);
  if (!binding) binding = query_binding(path);
  if (!binding) return std::nullopt;
  const size_t slot = binding->slot;
  const bool counts = slot == kRequests || slot == kRps || slot == kValue;
  if (given_.contains(slot) || (counts && (given_.contains(kRequests) || given_.contains(kRps)))) return std::nullopt;
  return binding;
}

std::vector<Binding> Columns::bindings_of(std::string_view path) const {
  std::vector<Binding> bindings;
  for (const auto& [slot, name] : given_) {
    const bool summed = (slot == kRequests || slot == kRps) && has(name, "*") && glob_match(name, path);
    if (!same_name(name, path) && !summed) continue;
    const auto alias = alias_of(path);
    if (summed && alias && alias->slot <= kDate) continue;
    bindings.push_back({slot, 0, alias ? alias->seconds_per_unit : 0});
  }
  if (const auto known = known_binding(path); known && (bindings.empty() || known->slot >= kModel))
    bindings.push_back(*known);
  for (size_t i = 0; i < named_.size(); ++i) {
    if (same_name(named_[i], path)) {
      bindings.push_back({kFirstNamed + i, named_[i] == path ? 0 : 1});
    } else if (const size_t dot = path.find('.'); dot != std::string_view::npos && is_wrapper(path.substr(0, dot)) &&
                                                  same_name(named_[i], path.substr(dot + 1))) {
      bindings.push_back({kFirstNamed + i, 2});
    }
  }
  return bindings;
}

bool Columns::leads_to_columns(std::string_view path) const {
  const std::string prefix = folded(path);
  const auto below = [&](const std::string& name) { return folded(name).starts_with(prefix); };
  if (std::ranges::any_of(named_, below) ||
      std::ranges::any_of(given_, [&](const auto& role) { return below(role.second); }))
    return true;
  return std::ranges::all_of(split(path, '.'), [](const std::string& segment) {
    return is_wrapper(segment) || is_one_of(folded(segment), {"prompttokensdetails", "inputtokensdetails", "genai",
                                                              "request", "cacheread", "context"});
  });
}

}  // namespace logs
}  // namespace capplan
