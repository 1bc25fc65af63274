// The shapes are those that the source of vLLM and SGLang gives, and that llama.cpp sends.
#include "measure/openai/reply_reader.h"

#include "support.h"

namespace capplan::test {
namespace {

using openai::Api;
using Kind = measure::StreamEvent::Kind;

struct ReadReply {
  std::string chunks;  ///< T for text, and - for a blank
  openai::Reply reply;
};

ReadReply read_reply(Api api, long http_status, std::string_view body, const std::function<size_t()>& piece,
                     const char* broken = "") {
  openai::ReplyReader reader(api, http_status);
  openai::ReplyReader::Chunks chunks;
  while (!body.empty()) {
    const size_t size = std::min(body.size(), piece());
    reader.feed(body.substr(0, size), chunks);
    body.remove_prefix(size);
  }
  reader.close(broken);
  ReadReply read{"", *reader.reply()};
  for (const auto& [kind, bytes] : chunks) {
    if (kind != Kind::kFinish) read.chunks += kind == Kind::kText ? 'T' : '-';
  }
  return read;
}

ReadReply read_reply(Api api, long http_status, std::string_view body, const char* broken = "") {
  return read_reply(api, http_status, body, [&] { return body.size(); }, broken);
}

std::string make_event_stream(const Strings& all) {
  std::string stream;
  for (const std::string& one : all) stream += "data: " + one + "\n\n";
  return stream;
}

const std::string kRoleChunk =
    R"({"model":"m","choices":[{"index":0,"delta":{"reasoning_content":null,"role":"assistant","content":""},"finish_reason":null}]})";
const std::string kTextChunk =
    R"({"choices":[{"index":0,"text":"Hi é","logprobs":null,"finish_reason":null}],"usage":null})";
const std::string kLastChunk = R"({"choices":[{"index":0,"delta":{},"finish_reason":"length"}]})";
const std::string kUsageChunk =
    R"({"choices":[],"usage":{"prompt_tokens":9,"total_tokens":12,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":4}}})";

}  // namespace

TEST_CASE("text of any kind ends the wait for the first token, and a role does not") {
  for (const std::string delta : {R"("content":"a")", R"("reasoning":"a")", R"("content":null,"reasoning_content":"a")",
                                  R"("tool_calls":[{"index":0,"function":{"name":"f"}}])"}) {
    const ReadReply read = read_reply(
        Api::kChat, 200,
        make_event_stream({kRoleChunk, R"({"choices":[{"delta":{"content":"","tool_calls":[]}}]})",
                           R"({"choices":[{"delta":{)" + delta + "}}]}", kLastChunk, kUsageChunk, "[DONE]"}));
    CHECK(read.chunks == "--T");
    CHECK(read.reply.status == RequestStatus::kAnswered);
    CHECK(read.reply.model == "m");
    CHECK(std::tuple(read.reply.usage->prompt, read.reply.usage->output, *read.reply.usage->cached) ==
          std::tuple(9, 3, 4));
  }
}

TEST_CASE("a stream reads the same however it is split, and with any line ends") {
  const std::string stream = ": ping\n\n" + make_event_stream({kRoleChunk, kTextChunk}) +
                             "event: message\nid: 7\ndata:{\"choices\":\ndata: [{\"text\":\"\xE2\x82\"}]}\n\n" +
                             make_event_stream({kLastChunk, kUsageChunk, "[DONE]"});
  Random random(1);
  for (const char* line_end : {"\n", "\r\n", "\r"}) {
    for (const Count most : {1, 2, 7, 50, 1000}) {
      const ReadReply read = read_reply(Api::kChat, 200, replace_all(stream, "\n", line_end),
                                        [&] { return static_cast<size_t>(random.whole(1, most)); });
      CHECK(read.chunks == "-TT");
      CHECK(read.reply.status == RequestStatus::kAnswered);
      CHECK(read.reply.usage->output == 3);
    }
  }
}

TEST_CASE("a stream that is cut anywhere before its usage is never an answer with usage") {
  const std::string stream = make_event_stream({kTextChunk, kLastChunk, kUsageChunk});
  for (size_t size = 0; size + 2 < stream.size(); ++size) {
    const openai::Reply reply = read_reply(Api::kCompletions, 200, stream.substr(0, size)).reply;
    CHECK((reply.status != RequestStatus::kAnswered || !reply.usage));
  }
  CHECK(read_reply(Api::kCompletions, 200, stream).reply.status == RequestStatus::kAnswered);
  CHECK(read_reply(Api::kCompletions, 200, stream, "reset").reply.status == RequestStatus::kCut);
  CHECK(read_reply(Api::kCompletions, 200, stream + "data: [DONE]").reply.status == RequestStatus::kAnswered);
}

TEST_CASE("each way in which a server says no is told apart") {
  const std::string too_long =
      R"({"object":"error","message":"The input is longer than the context length.","code":400})";
  for (const auto& [http_status, body, status, words] :
       std::vector<std::tuple<long, std::string, RequestStatus, std::string>>{
           {400, too_long, RequestStatus::kRefused, "HTTP 400: The input is longer"},
           {404, R"({"error":{"message":"No such model.","code":404}})", RequestStatus::kNotFound, "No such model"},
           {404, R"({"detail":"Not Found"})", RequestStatus::kNotFound, "Not Found"},
           {401, R"({"error":"key sk-1 is wrong"})", RequestStatus::kUnauthorized, "HTTP 401"},
           {429, "slow down", RequestStatus::kTooManyRequests, "slow down"},
           {502, "<html>Bad gateway</html>", RequestStatus::kServerError, "HTTP 502"},
           {307, "", RequestStatus::kNotFound, "redirects are not followed"},
           {200, too_long, RequestStatus::kRefused, "The input is longer"},
           {200, R"({"choices":[{"text":"all at once"}]})", RequestStatus::kNotUnderstood, "is not a stream"},
           {200, "<html>log in</html>\n", RequestStatus::kNotUnderstood, "no stream event"},
           {200,
            make_event_stream(
                {kTextChunk, R"({"error":{"message":"Out of memory","code":500}})", kUsageChunk, "[DONE]"}),
            RequestStatus::kErrorInStream, "Out of memory"},
           {200, "error: {\"code\":500,\"message\":\"No slot\"}\n\n", RequestStatus::kErrorInStream, "No slot"},
           {200, "event: error\ndata: overloaded\n\n", RequestStatus::kErrorInStream, "overloaded"},
           {200, make_event_stream({R"({"choices":[{"text":"","finish_reason":"abort"}]})", kUsageChunk, "[DONE]"}),
            RequestStatus::kErrorInStream, "abort"},
           {200, make_event_stream({"{not json"}), RequestStatus::kErrorInStream, "not a JSON object"},
           {200, "data: " + std::string(100'000, 'x'), RequestStatus::kNotUnderstood, "32 KiB"}}) {
    const openai::Reply reply = read_reply(Api::kCompletions, http_status, body).reply;
    INFO(body.substr(0, 200) << " gave " << reply.error);
    CHECK(reply.status == status);
    CHECK(has(reply.error, words));
    CHECK_FALSE(has(reply.error, "sk-1"));
  }
}

TEST_CASE("vLLM's replies are read as its API server writes them") {
  // Its chunks have many fields that are null, its last token comes with the reason, and its usage has no choice.
  const auto chunk = [](const char* object, const std::string& rest) {
    return fmt::format(R"({{"id":"cmpl-1","object":"{}","created":1790812800,"model":"toy",{}}})", object, rest);
  };
  const std::string usage = R"("choices":[],"usage":{"prompt_tokens":70,"total_tokens":72,"completion_tokens":2,)"
                            R"("prompt_tokens_details":{"cached_tokens":64}},"system_fingerprint":"vllm-0")";
  const auto completion = [&](const char* reason) {
    return chunk("text_completion",
                 fmt::format(R"("choices":[{{"index":0,"text":" a","logprobs":null,"finish_reason":{},)"
                             R"("stop_reason":null,"prompt_token_ids":null,"token_ids":null}}])",
                             reason));
  };
  const auto chat = [&](const char* delta, const char* reason) {
    return chunk("chat.completion.chunk", fmt::format(R"("choices":[{{"index":0,"delta":{{{}}},"logprobs":null,)"
                                                      R"("finish_reason":{},"token_ids":null}}],"prompt_text":null)",
                                                      delta, reason));
  };

  const ReadReply completed = read_reply(
      Api::kCompletions, 200,
      make_event_stream({completion("null"), completion(R"("length")"), chunk("text_completion", usage), "[DONE]"}));
  const ReadReply chatted = read_reply(
      Api::kChat, 200,
      make_event_stream({chat(R"("role":"assistant","content":"")", "null"), chat(R"("content":" a")", "null"),
                         chat(R"("content":" b")", R"("length")"), chunk("chat.completion.chunk", usage), "[DONE]"}));
  CHECK(completed.chunks == "TT");
  CHECK(chatted.chunks == "-TT");
  for (const openai::Reply& reply : {completed.reply, chatted.reply}) {
    CHECK(std::tuple(reply.status, reply.model, reply.usage->prompt, reply.usage->output, *reply.usage->cached) ==
          std::tuple(RequestStatus::kAnswered, "toy", 70, 2, 64));
  }

  const auto error = [](const char* type, int code) {
    return fmt::format(R"({{"error":{{"message":"Why not.","type":"{}","param":"input_tokens","code":{}}}}})", type,
                       code);
  };
  const openai::Reply too_long = read_reply(Api::kChat, 400, error("BadRequestError", 400)).reply;
  CHECK(std::pair(too_long.status, too_long.error) ==
        std::pair(RequestStatus::kRefused, std::string("HTTP 400: Why not.")));
  CHECK(read_reply(Api::kCompletions, 404, error("NotFoundError", 404)).reply.status == RequestStatus::kNotFound);
  CHECK(read_reply(Api::kEmbeddings, 404, R"({"detail":"Not Found"})").reply.error == "HTTP 404: Not Found");
}

TEST_CASE("an embedding comes whole") {
  const ReadReply read = read_reply(Api::kEmbeddings, 200,
                                    R"({"data":[{"embedding":[0.1]}],"usage":{"prompt_tokens":5,"total_tokens":5}})");
  CHECK(read.reply.status == RequestStatus::kAnswered);
  CHECK(read.reply.usage->prompt == 5);
  CHECK(read_reply(Api::kEmbeddings, 200, R"({"data":[]})").reply.status == RequestStatus::kNotUnderstood);
}

TEST_CASE("every HTTP status has its kind of failure") {
  for (const auto& [status, http_statuses] :
       std::map<RequestStatus, std::vector<long>>{{RequestStatus::kNotUnderstood, {204, 299}},
                                                  {RequestStatus::kNotFound, {300, 399, 404, 405, 501}},
                                                  {RequestStatus::kRefused, {400, 402, 413, 499}},
                                                  {RequestStatus::kUnauthorized, {401, 403, 407}},
                                                  {RequestStatus::kTimedOut, {408}},
                                                  {RequestStatus::kTooManyRequests, {429}},
                                                  {RequestStatus::kServerError, {500, 503, 600}}}) {
    for (const long http_status : http_statuses) {
      INFO(http_status);
      CHECK(read_reply(Api::kChat, http_status, "", "reset").reply.status == status);
    }
  }
  CHECK(read_reply(Api::kChat, 502, "<html>").reply.error == "HTTP 502");
  CHECK(read_reply(Api::kChat, 502, "").reply.error == "HTTP 502");
}

TEST_CASE("usage counts only if its figures could be counts") {
  for (const auto& [figures, is_read] :
       std::vector<std::pair<std::string, bool>>{{R"("prompt_tokens":0,"completion_tokens":9999999999)", true},
                                                 {R"("prompt_tokens":-1,"completion_tokens":1)", false},
                                                 {R"("prompt_tokens":1,"completion_tokens":1e10)", false},
                                                 {R"("prompt_tokens":"1","completion_tokens":1)", false},
                                                 {R"("prompt_tokens":1)", false}}) {
    const std::string stream = make_event_stream({R"({"usage":{)" + figures + "}}", "[DONE]"});
    CHECK(read_reply(Api::kChat, 200, stream).reply.usage.has_value() == is_read);
  }
}

TEST_CASE("a line of a stream may have 32 KiB and no more") {
  const auto read_comment = [](size_t bytes) {
    return read_reply(Api::kChat, 200, std::string(bytes, ':') + "\ndata: [DONE]\n\n").reply.status;
  };
  CHECK(read_comment(32'768) == RequestStatus::kAnswered);
  CHECK(read_comment(32'769) == RequestStatus::kNotUnderstood);
}

TEST_CASE("a stream that stops early was cut, unless nothing shows that it was a stream") {
  for (const auto& [body, status] : std::vector<std::pair<std::string, RequestStatus>>{
           {"", RequestStatus::kCut},
           {"data: {", RequestStatus::kCut},
           {make_event_stream({kTextChunk}), RequestStatus::kCut},
           {make_event_stream({kLastChunk}) + "dat", RequestStatus::kCut},
           {"\xEF\xBB\xBF" + make_event_stream({kLastChunk}), RequestStatus::kAnswered},
           {"hello", RequestStatus::kNotUnderstood}}) {
    INFO(body);
    CHECK(read_reply(Api::kChat, 200, body).reply.status == status);
  }
}

}  // namespace capplan::test
