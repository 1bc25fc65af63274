#pragma once

#include <functional>
#include <memory>

#include "capplan/http/pool.h"
#include "capplan/measure/transport.h"
#include "capplan/util/text.h"

/// The client for OpenAI-compatible servers that `capplan measure` loads.
namespace capplan::openai {

enum class Api { kCompletions, kChat, kEmbeddings };
std::string_view name_of(Api api);

/// One --url.
struct Address {
  std::string base;        ///< what /completions and /models are under. It may hold a password
  std::string shown;       ///< as it was given, without credentials
  std::optional<Api> api;  ///< where the URL names one endpoint
};

/// Where to send, and with what credentials.
struct Servers {
  std::vector<Address> addresses;
  Strings headers;      ///< each is "Name: value"
  std::string api_key;  ///< OPENAI_API_KEY. It is empty if that is not set, or if a header takes its place.
};

/// Takes http://host:8000, the same with /v1, or the URL of one endpoint, and refuses anything else. `api_key` may be
/// "".
Servers servers_of(const Strings& urls, const Strings& headers, const std::string& api_key);

/// Says whether the API key may go to an address. It is often a key for another service, so it goes only to a server
/// that has answered with 401, and only where nobody on the way can read it.
bool may_send_key(const Address& address, bool answered_401);

/// What the first requests should settle.
struct Greeting {
  std::string model;       ///< to ask for; "" takes the one that the server lists
  std::string plan_model;  ///< the plan's name for it, which decides between several
  bool embeddings = false;
  Count mean_prompt = 0;
  double patience = 0;  ///< seconds for each reply
  double deadline = 0;  ///< on the clock of `steady_seconds`
};

/// A transport that is ready for load, and what it learnt.
struct Connection {
  std::unique_ptr<measure::Transport> transport;
  Api api = Api::kCompletions;
  std::string model;  ///< that answered
  Maybe longest_context;
};

/// Finds the model and the endpoint, and how many tokens the server makes of a word. Refuses a server that cannot be
/// measured. It talks only to the addresses given: through no proxy, and following no redirect.
Connection connect(const Servers& servers, const Greeting& greeting, std::function<bool()> interrupted);

}  // namespace capplan::openai
