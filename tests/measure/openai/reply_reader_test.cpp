// The shapes are those that the source of vLLM and SGLang gives, and that llama.cpp sends.
#include "measure/openai/reply_reader.h"

#include "measure/openai/request_body.h"
#include "support.h"

namespace capplan::test {
namespace {

using openai::Api;
using Kind = measure::Signal::Kind;

struct ReadReply {
  std::string chunks;  ///< T for text, and - for a blank
  openai::Reply reply;
};

ReadReply read_reply(Api api, long status, std::string_view body, const std::function<size_t()>& piece,
                     const char* broken = "") {
  openai::ReplyReader reader(api, status);
  std::vector<Kind> kinds;
  while (!body.empty()) {
    const size_t size = std::min(body.size(), piece());
    reader.feed(body.substr(0, size), kinds);
    body.remove_prefix(size);
  }
  reader.close(broken);
  ReadReply read{"", *reader.reply()};
  for (const Kind kind : kinds) read.chunks += kind == Kind::kText ? 'T' : '-';
  return read;
}

ReadReply read_reply(Api api, long status, std::string_view body, const char* broken = "") {
  return read_reply(api, status, body, [&] { return body.size(); }, broken);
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
    CHECK(read.reply.ending == Ending::kAnswered);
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
      const ReadReply read = read_reply(Api::kChat, 200, replaced(stream, "\n", line_end),
                                        [&] { return static_cast<size_t>(random.whole(1, most)); });
      CHECK(read.chunks == "-TT");
      CHECK(read.reply.ending == Ending::kAnswered);
      CHECK(read.reply.usage->output == 3);
    }
  }
}

TEST_CASE("a stream that is cut anywhere before its usage is never an answer with usage") {
  const std::string stream = make_event_stream({kTextChunk, kLastChunk, kUsageChunk});
  for (size_t size = 0; size + 2 < stream.size(); ++size) {
    const openai::Reply reply = read_reply(Api::kCompletions, 200, stream.substr(0, size)).reply;
    CHECK((reply.ending != Ending::kAnswered || !reply.usage));
  }
  CHECK(read_reply(Api::kCompletions, 200, stream).reply.ending == Ending::kAnswered);
  CHECK(read_reply(Api::kCompletions, 200, stream, "reset").reply.ending == Ending::kCut);
  CHECK(read_reply(Api::kCompletions, 200, stream + "data: [DONE]").reply.ending == Ending::kAnswered);
}

TEST_CASE("each way in which a server says no is told apart") {
  const std::string too_long =
      R"({"object":"error","message":"The input is longer than the context length.","code":400})";
  for (const auto& [status, body, ending, words] : std::vector<std::tuple<long, std::string, Ending, std::string>>{
           {400, too_long, Ending::kRefused, "HTTP 400: The input is longer"},
           {404, R"({"error":{"message":"No such model.","code":404}})", Ending::kNotFound, "No such model"},
           {404, R"({"detail":"Not Found"})", Ending::kNotFound, "Not Found"},
           {401, R"({"error":"key sk-1 is wrong"})", Ending::kUnauthorized, "HTTP 401"},
           {429, "slow down", Ending::kTooManyRequests, "slow down"},
           {502, "<html>Bad gateway</html>", Ending::kServerError, "HTTP 502"},
           {307, "", Ending::kNotFound, "redirects are not followed"},
           {200, too_long, Ending::kRefused, "The input is longer"},
           {200, R"({"choices":[{"text":"all at once"}]})", Ending::kNotUnderstood, "does not stream"},
           {200, "<html>log in</html>\n", Ending::kNotUnderstood, "no event"},
           {200,
            make_event_stream(
                {kTextChunk, R"({"error":{"message":"Out of memory","code":500}})", kUsageChunk, "[DONE]"}),
            Ending::kErrorInStream, "Out of memory"},
           {200, "error: {\"code\":500,\"message\":\"No slot\"}\n\n", Ending::kErrorInStream, "No slot"},
           {200, "event: error\ndata: overloaded\n\n", Ending::kErrorInStream, "overloaded"},
           {200, make_event_stream({R"({"choices":[{"text":"","finish_reason":"abort"}]})", kUsageChunk, "[DONE]"}),
            Ending::kErrorInStream, "abort"},
           {200, make_event_stream({"{not json"}), Ending::kErrorInStream, "not a JSON object"},
           {200, "data: " + std::string(100'000, 'x'), Ending::kNotUnderstood, "32 KiB"}}) {
    const openai::Reply reply = read_reply(Api::kCompletions, status, body).reply;
    INFO(body.substr(0, 200) << " gave " << reply.error);
    CHECK(reply.ending == ending);
    CHECK(has(reply.error, words));
    CHECK_FALSE(has(reply.error, "sk-1"));
  }
}

TEST_CASE("an embedding comes whole") {
  const ReadReply read = read_reply(Api::kEmbeddings, 200,
                                    R"({"data":[{"embedding":[0.1]}],"usage":{"prompt_tokens":5,"total_tokens":5}})");
  CHECK(read.reply.ending == Ending::kAnswered);
  CHECK(read.reply.usage->prompt == 5);
  CHECK(read_reply(Api::kEmbeddings, 200, R"({"data":[]})").reply.ending == Ending::kNotUnderstood);
}

TEST_CASE("a request's body is the same JSON in pieces of any size") {
  const auto text_of_body = [](const openai::RequestBody& body, size_t piece) {
    std::string text(body.size(), '\0');
    for (size_t at = 0; at < text.size();)
      at += body.read(at, std::span(text).subspan(at, std::min(piece, text.size() - at)));
    return text;
  };
  const openai::RequestBody body(Api::kChat, "a \"model\"", 17,
                                 {.words = 40, .prefix_words = 10, .prefix_seed = 1, .unique_seed = 200});
  const Json json = Json::parse(text_of_body(body, 1000));
  for (const size_t piece : {1, 3, 64}) CHECK(text_of_body(body, piece) == text_of_body(body, 1000));
  CHECK(json["model"] == "a \"model\"");
  CHECK(json["max_tokens"] == 17);
  CHECK((json["ignore_eos"] == true && json["stream"] == true && json["stream_options"]["include_usage"] == true));
  const std::string prompt = json["messages"][0]["content"];
  CHECK(std::ranges::count(prompt, ' ') == 40);

  const openai::RequestBody other(Api::kCompletions, "m", 1,
                                  {.words = 40, .prefix_words = 10, .prefix_seed = 1, .unique_seed = 900});
  const std::string other_prompt = Json::parse(text_of_body(other, 1000))["prompt"];
  CHECK(other_prompt.substr(0, 50) == prompt.substr(0, 50));
  CHECK(other_prompt.substr(50, 10) != prompt.substr(50, 10));
}

TEST_CASE("the words for a length allow for the tokenizer and the template") {
  openai::TokenCalibration scale;
  scale.learn(8, 30 + 20);
  scale.learn(400, 30 + 1000);
  scale.learn(5000, 2048);  // cut by the server
  CHECK(scale.words_for(2530) == 1000);
}

}  // namespace capplan::test
