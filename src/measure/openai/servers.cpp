// Checks the addresses, the headers and the API key that `capplan measure` is given, before anything is sent.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "capplan/http/url.h"
#include "capplan/measure/openai/client.h"
#include "capplan/util/diagnostic.h"
#include "measure/openai/request_body.h"

namespace capplan::openai {
namespace {

/// In http://embeddings the suffix is the host, so it counts only if libcurl takes what comes before it for a URL.
bool path_ends_with(const std::string& url, std::string_view suffix) {
  return url.ends_with(suffix) && is_plain_http_url(url.substr(0, url.size() - suffix.size()));
}

Address parse_address(const std::string& url) {
  if (!is_plain_http_url(url)) {
    refuse("--url", "expected the address of an OpenAI-compatible server, with no query string",
           "write it like http://localhost:8000");
  }
  Address address{.base = url, .shown = url_without_credentials(url)};
  while (address.base.ends_with('/')) address.base.pop_back();

  // Chat comes first, because its path ends with that of completions.
  for (const Api api : {Api::kChat, Api::kCompletions, Api::kEmbeddings}) {
    if (!path_ends_with(address.base, endpoint_path(api))) continue;
    address.base.resize(address.base.size() - endpoint_path(api).size());
    address.api = api;
    return address;
  }

  if (!path_ends_with(address.base, "/v1")) address.base += "/v1";
  return address;
}

void check_against_earlier_addresses(const Address& address, const std::vector<Address>& earlier) {
  for (const Address& other : earlier) {
    if (other.base == address.base) {
      refuse(address.shown, "this replica is given twice",
             "give each address once. If one address has several replicas behind it, add --replicas");
    }
    if (other.api != address.api) {
      refuse(address.shown, "the URLs name different endpoints", "give the same path for each replica");
    }
  }
}

/// Such a character could end a header and start another.
bool has_control_character(std::string_view text) {
  constexpr unsigned char kDelete = 0x7F;
  return std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == kDelete; });
}

bool is_header_name(std::string_view name) {
  const auto is_allowed = [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && std::ranges::all_of(name, is_allowed);
}

/// Returns the header as "Name: value". Its errors never quote the value, which may be a secret.
std::string parse_header(const std::string& header) {
  const size_t colon = header.find(':');
  const std::string name = header.substr(0, colon);
  std::string_view value;
  if (colon != std::string::npos) value = trim(std::string_view(header).substr(colon + 1));

  if (!is_header_name(name) || value.empty() || has_control_character(value)) {
    refuse("--header", "expected a name, a colon and a value, on one line", "write it like --header 'X-Team: search'");
  }
  if (is_one_of(lower(name), {"content-length", "transfer-encoding", "content-type", "expect"})) {
    refuse("--header", fmt::format("capplan sets {} itself", name), "leave this header out");
  }
  return fmt::format("{}: {}", name, value);
}

bool is_authorization_header(const std::string& header) { return lower(header).starts_with("authorization:"); }

}  // namespace

std::string_view name_of(Api api) {
  constexpr std::array kNames = {"completions", "chat", "embeddings"};
  return kNames.at(static_cast<size_t>(api));
}

Servers parse_servers(const Strings& urls, const Strings& headers, const std::string& api_key) {
  Servers servers;
  for (const std::string& url : urls) {
    const Address address = parse_address(url);
    check_against_earlier_addresses(address, servers.addresses);
    servers.addresses.push_back(address);
  }
  for (const std::string& header : headers) servers.headers.push_back(parse_header(header));

  if (std::ranges::none_of(servers.headers, is_authorization_header)) servers.api_key = trim(api_key);
  if (has_control_character(servers.api_key)) {
    refuse("", "OPENAI_API_KEY contains a control character", "set the variable to the key and nothing else");
  }
  return servers;
}

bool may_send_key(const Address& address, bool answered_401) {
  return answered_401 && is_https_or_loopback(address.base);
}

}  // namespace capplan::openai
