// The first requests to a server. They settle the model and the endpoint, calibrate the length of prompts, and refuse a
// server that cannot be measured before any load is sent.
#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/util/diagnostic.h"
#include "measure/in_flight_request.h"
#include "measure/openai/http_transport.h"
#include "measure/openai/server_facts.h"

namespace capplan::openai {
namespace {

using measure::InFlightRequest;

// The prompts of the first requests, in tokens.
constexpr Count kTinyPrompt = 8;
constexpr Count kSmallPrompt = 32;
constexpr Count kLongestCalibrationPrompt = 2000;

constexpr size_t kMostModelsShown = 8;

/// An entry of the server's list of models.
struct ListedModel {
  std::string name;
  Maybe longest_context;
};

/// Returns no models for a body that is not such a list.
std::vector<ListedModel> parse_model_list(const std::string& body, const std::string& origin) {
  try {
    std::vector<ListedModel> models;
    const Json reply = parse_json(body, origin);
    for (const Json& entry : at(reply, "data")) {
      if (!text_at(entry, "id").empty()) models.push_back({text_at(entry, "id"), number_at(entry, "max_model_len")});
    }
    return models;
  } catch (const InputError&) {
    return {};
  }
}

/// A busy or restarting server may do better next time. One that was silent has already had its time.
bool is_worth_retrying(RequestStatus status) {
  return status != RequestStatus::kAnswered && status != RequestStatus::kTimedOut && !traits_of(status).at_any_load;
}

class Handshake {
 public:
  Handshake(const Servers& servers, const ConnectOptions& options, HttpTransport& transport)
      : addresses_(servers.addresses), options_(options), transport_(transport) {}

  /// Returns a connection that lacks only its transport.
  Connection carry_out() {
    Connection connection;
    const std::vector<ListedModel> listed_models = fetch_models();
    for (const ListedModel& listed_model : listed_models) listed_names_.push_back(listed_model.name);
    model_ = choose_model();

    // The request that finds the endpoint and the one after it give two points on the line from words to tokens.
    connection.api = choose_api();
    connection.server = fetch_server_facts();
    for (const auto& [name, context] : listed_models) {
      if (name == model_ && context >= 1.0) connection.server.max_context = context;
    }
    require_answer(0, std::clamp(options_.mean_prompt / 4, kSmallPrompt, kLongestCalibrationPrompt));

    connection.model = transport_.answering_model();
    if (connection.model.empty()) connection.model = model_;
    for (size_t address = 1; address < addresses_.size(); ++address) require_same_model(address, connection.model);
    transport_.require_answering_model();
    return connection;
  }

 private:
  std::optional<std::string> fetch(const std::string& url) {
    return transport_.get(0, url, std::min(options_.deadline, transport_.now() + options_.idle_timeout));
  }

  /// Returns no models if the server has no list. If something is wrong, the first request will show what.
  std::vector<ListedModel> fetch_models() {
    const std::string url = addresses_[0].base + "/models";
    std::optional<std::string> body = fetch(url);
    if (transport_.start_sending_key(0)) body = fetch(url);
    if (!body) return {};
    return parse_model_list(*body, addresses_[0].shown);
  }

  /// Each engine describes itself at a path of its own, beside /v1. A server that has none of them says nothing.
  ServerFacts fetch_server_facts() {
    std::string root = addresses_[0].base;
    if (root.ends_with("/v1")) root.resize(root.size() - std::string_view("/v1").size());
    for (const auto& [path, parse] : list_fact_sources()) {
      const std::optional<std::string> body = fetch(root + path);
      if (const std::optional<ServerFacts> facts = body ? parse(*body) : std::nullopt) return *facts;
    }
    return {};
  }

  [[nodiscard]] bool may_be_served(const std::string& model) const {
    return listed_names_.empty() || std::ranges::find(listed_names_, model) != listed_names_.end();
  }

  [[nodiscard]] std::string choose_model() const {
    if (!options_.model.empty()) return options_.model;
    if (listed_names_.size() == 1) return listed_names_[0];
    if (may_be_served(options_.plan_model)) return options_.plan_model;
    refuse(addresses_[0].shown, "the server has several models: " + format_short_list(listed_names_, kMostModelsShown),
           "choose one with --model");
  }

  /// Completions come first, because no template is added, and no parser of reasoning or tool calls holds text back.
  [[nodiscard]] std::vector<Api> list_candidate_apis() const {
    const std::optional<Api> named = addresses_[0].api;
    if (!named) {
      if (options_.embeddings) return {Api::kEmbeddings};
      return {Api::kCompletions, Api::kChat};
    }

    if ((*named == Api::kEmbeddings) != options_.embeddings) {
      refuse(addresses_[0].shown,
             options_.embeddings ? "the traffic has no output tokens, but this is not an embeddings endpoint"
                                 : "the traffic has output tokens, but this is an embeddings endpoint",
             "give the endpoint that matches the traffic. Set traffic.mean_output_tokens to 0 only for embeddings");
    }
    return {*named};
  }

  /// Returns the first endpoint that answers, and leaves the transport set to it.
  Api choose_api() {
    std::optional<InFlightRequest> failure;
    for (const Api api : list_candidate_apis()) {
      transport_.set_endpoint(api, model_);
      const InFlightRequest request = send_with_retries(0, kTinyPrompt);
      if (!request.has_failed()) return api;

      // That an endpoint is missing says less than any other failure.
      const bool is_missing = request.status() == RequestStatus::kNotFound;
      if (!failure || !is_missing) failure = request;
      if (!is_missing && request.status() != RequestStatus::kRefused) break;
    }
    refuse_server(0, *failure);
  }

  /// A busy server gets a few tries, and one that asks for the API key gets another try with it.
  InFlightRequest send_with_retries(size_t address, Count prompt) {
    constexpr int kTries = 3;
    constexpr Count kOutputTokens = 16;

    const RequestSpec spec{.prompt = prompt, .output = options_.embeddings ? 0 : kOutputTokens};
    for (int attempt = 1;; ++attempt) {
      InFlightRequest request = send_and_wait(transport_, address, spec, options_.idle_timeout, options_.deadline);
      if (transport_.is_interrupted()) refuse("", "interrupted", "");
      if (!request.has_ended()) {
        refuse(addresses_[address].shown, "the server did not respond within --time",
               "check that the server is healthy");
      }
      if (transport_.start_sending_key(address)) continue;
      if (has(request.error(), "skip_special_tokens") && transport_.stop_showing_special_tokens()) continue;
      if (!is_worth_retrying(request.status()) || attempt >= kTries) return request;
    }
  }

  void require_answer(size_t address, Count prompt) {
    const InFlightRequest request = send_with_retries(address, prompt);
    if (request.has_failed()) refuse_server(address, request);
  }

  void require_same_model(size_t address, const std::string& first_model) {
    require_answer(address, kSmallPrompt);
    const std::string& model = transport_.answering_model();
    if (model.empty() || model == first_model) return;
    refuse(addresses_[address].shown,
           fmt::format("this server answers as the model {}, but {} answers as {}", model, addresses_[0].shown,
                       first_model),
           "give only replicas of one deployment");
  }

  [[noreturn]] void refuse_server(size_t address, const InFlightRequest& request) const {
    std::string message = fmt::format("the first request failed: {}.", request.describe_failure());
    if (!may_be_served(model_))
      message += fmt::format(" The server has {}.", format_short_list(listed_names_, kMostModelsShown));

    std::string fix(traits_of(request.status()).fix);
    if (request.status() == RequestStatus::kUnauthorized && transport_.is_withholding_key(address)) {
      fix =
          "OPENAI_API_KEY was not sent, because capplan sends it only after a 401, and only over HTTPS or to loopback. "
          "To send it to this server, add --header \"Authorization: Bearer $OPENAI_API_KEY\"";
    }
    refuse(addresses_[address].shown, message, fix);
  }

  const std::vector<Address>& addresses_;
  const ConnectOptions& options_;
  HttpTransport& transport_;
  Strings listed_names_;
  std::string model_;  ///< The one that is asked for.
};

}  // namespace

Connection connect(const Servers& servers, const ConnectOptions& options, std::function<bool()> is_interrupted) {
  assert(!servers.addresses.empty());
  auto transport = std::make_unique<HttpTransport>(servers, std::move(is_interrupted));
  Connection connection = Handshake(servers, options, *transport).carry_out();
  connection.transport = std::move(transport);
  return connection;
}

}  // namespace capplan::openai
