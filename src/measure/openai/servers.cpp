#include <fmt/format.h>

#include <array>

#include "capplan/http/url.h"
#include "capplan/measure/openai/client.h"
#include "capplan/util/diagnostic.h"
#include "measure/openai/request_body.h"

namespace capplan::openai {
namespace {

Address address_of(const std::string& url) {
  Address address{.base = url, .shown = url_without_credentials(url)};
  if (!is_plain_http_url(url))
    refuse("--url", "expected the address of an OpenAI-compatible server, with no query",
           "write it like http://localhost:8000");
  while (address.base.ends_with('/')) address.base.pop_back();
  for (const Api api : {Api::kChat, Api::kCompletions, Api::kEmbeddings}) {
    if (!address.base.ends_with(path_of(api))) continue;
    address.base.resize(address.base.size() - path_of(api).size());
    address.api = api;
    return address;
  }
  if (!address.base.ends_with("/v1")) address.base += "/v1";
  return address;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

void add_header(Servers& servers, const std::string& header) {
  const size_t colon = header.find(':');
  const std::string name = header.substr(0, colon);
  const std::string value(colon == std::string::npos ? "" : trim(std::string_view(header).substr(colon + 1)));
  const auto in_name = [](char c) { return is_alnum(c) || has("-_.", {&c, 1}); };
  if (name.empty() || value.empty() || !std::ranges::all_of(name, in_name) || has_control_character(value))
    refuse("--header", "expected a name, a colon and a value, on one line", "write it like --header 'X-Team: search'");
  if (is_one_of(lower(name), {"content-length", "transfer-encoding", "content-type", "expect"}))
    refuse("--header", fmt::format("capplan sets {} itself", name), "leave it out");
  servers.headers.push_back(name + ": " + value);
}

}  // namespace

std::string_view name_of(Api api) {
  constexpr std::array kNames = {"completions", "chat", "embeddings"};
  return kNames.at(static_cast<size_t>(api));
}

Servers servers_of(const Strings& urls, const Strings& headers, const std::string& api_key) {
  Servers servers;
  for (const std::string& url : urls) {
    const Address address = address_of(url);
    for (const Address& other : servers.addresses) {
      if (other.base == address.base)
        refuse(address.shown, "this replica is given twice", "give each once; for several behind it, add --replicas");
      if (other.api != address.api)
        refuse(address.shown, "the URLs name different endpoints", "give the same path for each replica");
    }
    servers.addresses.push_back(address);
  }
  for (const std::string& header : headers) add_header(servers, header);
  const bool authorized = std::ranges::any_of(
      servers.headers, [](const std::string& one) { return lower(one).starts_with("authorization:"); });
  if (const std::string key(trim(api_key)); !key.empty() && !authorized) {
    if (has_control_character(key)) refuse("", "OPENAI_API_KEY holds a control character", "set it to the key alone");
    servers.api_key = key;
  }
  return servers;
}

bool may_send_key(const Address& address, bool answered_401) {
  return answered_401 && is_https_or_loopback(address.base);
}

}  // namespace capplan::openai
