#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "measure/in_flight_request.h"
#include "measure/openai/http_transport.h"

namespace capplan::openai {
namespace {

using measure::Ask;
using measure::Flight;

constexpr Count kFewWords = 8;

class Greeter {
 public:
  Greeter(const Servers& servers, const Greeting& greeting, HttpTransport& transport)
      : addresses_(servers.addresses), greeting_(greeting), transport_(transport) {}

  void greet(Connection& connection) {
    const std::string model = choose_model(connection);
    connection.api = choose_api(model);
    // With the request above, this gives two points on the line from words to tokens.
    must_answer(0, std::clamp<Count>(greeting_.mean_prompt / 4, 4 * kFewWords, 2000));
    connection.model = transport_.answering_model().empty() ? model : transport_.answering_model();
    for (size_t address = 1; address < addresses_.size(); ++address) {
      must_answer(address, 4 * kFewWords);
      if (transport_.answering_model().empty() || transport_.answering_model() == connection.model) continue;
      refuse(addresses_[address].shown,
             fmt::format("it answers as {}, and {} as {}", transport_.answering_model(), addresses_[0].shown,
                         connection.model),
             "give replicas of one deployment");
    }
  }

 private:
  /// Model → its longest context. Empty where the server has no list; the first request will then show why.
  std::vector<std::pair<std::string, Maybe>> listed_models() {
    std::vector<std::pair<std::string, Maybe>> models;
    const auto fetch = [&] {
      return transport_.get(0, "/models", std::min(greeting_.deadline, transport_.now() + greeting_.patience));
    };
    auto body = fetch();
    if (transport_.start_sending_key(0)) body = fetch();
    if (!body) return models;
    try {
      const Json reply = parse_json(*body, addresses_[0].shown);
      for (const Json& one : at(reply, "data")) {
        if (!text_at(one, "id").empty()) models.emplace_back(text_at(one, "id"), number_at(one, "max_model_len"));
      }
    } catch (const InputError&) {
      models.clear();
    }
    return models;
  }

  std::string choose_model(Connection& connection) {
    const auto models = listed_models();
    Strings names;
    for (const auto& [name, context] : models) names.push_back(name);
    std::string model = greeting_.model;
    if (model.empty() && names.size() == 1) model = names[0];
    if (model.empty() && (names.empty() || std::ranges::count(names, greeting_.plan_model) > 0))
      model = greeting_.plan_model;
    if (model.empty() && !names.empty())
      refuse(addresses_[0].shown, "it serves " + listed_first(names, 8), "choose one with --model");
    if (!names.empty() && std::ranges::count(names, model) == 0) served_ = " It serves " + listed_first(names, 8) + ".";
    for (const auto& [name, context] : models) {
      if (name == model && context >= 1.0) connection.longest_context = context;
    }
    return model;
  }

  /// A busy or restarting server gets a few tries, and one that asks for the API key gets another with it.
  Flight ask(size_t address, Count prompt) {
    constexpr int kTries = 3;
    constexpr Count kOutput = 16;
    const Ask request{prompt, 0, greeting_.embeddings ? 0 : kOutput};
    for (int attempt = 1;; ++attempt) {
      Flight flight = call(transport_, address, request, greeting_.patience, greeting_.deadline);
      if (transport_.interrupted()) refuse("", "interrupted", "");
      if (!flight.ended())
        refuse(addresses_[address].shown, "no answer came within --time", "check that the server is healthy");
      if (transport_.start_sending_key(address)) continue;
      const Ending ending = flight.result(0).ending;
      if (ending == Ending::kAnswered || ending == Ending::kTimedOut || traits_of(ending).at_any_load ||
          attempt >= kTries)
        return flight;
    }
  }

  [[noreturn]] void refuse_server(size_t address, const Flight& flight) const {
    const Ending ending = flight.result(0).ending;
    std::string fix(traits_of(ending).fix);
    if (ending == Ending::kUnauthorized && transport_.withholds_key(address)) {
      fix =
          "OPENAI_API_KEY was not sent, because capplan sends it only after a 401, and only over HTTPS or to loopback; "
          "to send it to this server, add --header \"Authorization: Bearer $OPENAI_API_KEY\"";
    }
    refuse(addresses_[address].shown, fmt::format("a first request failed: {}.{}", flight.failure(), served_), fix);
  }

  void must_answer(size_t address, Count prompt) {
    if (const Flight flight = ask(address, prompt); flight.result(0).failed()) refuse_server(address, flight);
  }

  /// Completions come first: no template is added, and no parser of reasoning or tool calls holds text back.
  Api choose_api(const std::string& model) {
    std::vector<Api> candidates = {Api::kCompletions, Api::kChat};
    if (greeting_.embeddings) candidates = {Api::kEmbeddings};
    if (const auto named = addresses_[0].api) {
      if ((*named == Api::kEmbeddings) != greeting_.embeddings) {
        refuse(
            addresses_[0].shown,
            greeting_.embeddings ? "the traffic has no output, so it is embeddings" : "the traffic has output tokens",
            "give the matching endpoint; traffic.mean_output_tokens is 0 for embeddings, and only for them");
      }
      candidates = {*named};
    }
    std::optional<Flight> failed;
    for (const Api api : candidates) {
      transport_.use(api, model);
      const Flight flight = ask(0, kFewWords);
      const Ending ending = flight.result(0).ending;
      if (ending == Ending::kAnswered) return api;
      if (!failed || ending != Ending::kNotFound) failed = flight;
      if (ending != Ending::kNotFound && ending != Ending::kRefused) break;
    }
    refuse_server(0, *failed);
  }

  const std::vector<Address>& addresses_;
  const Greeting& greeting_;
  HttpTransport& transport_;
  std::string served_;  ///< a sentence, where the model that is asked for is not in the server's list
};

}  // namespace

Connection connect(const Servers& servers, const Greeting& greeting, std::function<bool()> interrupted) {
  auto transport = std::make_unique<HttpTransport>(servers, std::move(interrupted));
  Connection connection;
  Greeter(servers, greeting, *transport).greet(connection);
  connection.transport = std::move(transport);
  return connection;
}

}  // namespace capplan::openai
