// Tests the reading of files as text: peeking, decompression, UTF-16 and line ends.
#include "capplan/io/text_stream.h"

#include <zlib.h>
#include <zstd.h>

#include <sstream>

#include "support.h"

namespace capplan::test {
namespace {

std::string compress_with_gzip(std::string text) {
  constexpr int kGzipWindowBits = 15 + 16;
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY);
  std::string bytes(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = bytes.size();
  deflate(&stream, Z_FINISH);
  bytes.resize(stream.total_out);
  deflateEnd(&stream);
  return bytes;
}

std::string compress_with_zstd(const std::string& text) {
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), 1));
  return bytes;
}

/// Returns the text of a file with these bytes, or the message with which it is refused.
std::string read_as_text(const std::string& bytes, size_t limit = 4 * kMiB) {
  std::istringstream stream(bytes);
  try {
    return read_text(InputFile::from_stream(stream), limit, "a test");
  } catch (const InputError& error) {
    return "refused: " + error.diagnostics()[0].message;
  }
}

}  // namespace

TEST_CASE("a text stream is peeked at, skipped and read in any order") {
  const auto stream = open_string("abcdefghij");
  CHECK(stream->peek(3) == "abc");
  stream->skip(1);
  CHECK(stream->peek(4) == "bcde");
  stream->discard(5);
  CHECK(stream->peek(2) == "gh");
  CHECK(read_text(*stream, "", 4, "") == "ghij");
  CHECK(stream->peek(9).empty());

  CHECK(read_as_text("abc", 2).starts_with("refused: the file is larger"));
}

TEST_CASE("a transform is offered the input that it left, and may write after the end") {
  bool has_ended = false;
  const auto stream = transform_stream(open_string("a-b"), [&](std::string_view input, std::string& output) -> size_t {
    if (input.empty() && !std::exchange(has_ended, true)) output += "!";
    if (!input.empty() && input[0] != '-') output += input[0];
    return input.empty() ? 0 : 1;
  });
  CHECK(stream->peek(9) == "ab!");
}

TEST_CASE("gzip and zstd are decompressed across blocks and joined files, and damage is refused") {
  Random random(1);
  std::string text(300'000, ' ');
  for (char& c : text) c = static_cast<char>(random.whole('a', 'z'));

  for (const std::string& bytes : {compress_with_gzip(text), compress_with_zstd(text)}) {
    CHECK((read_as_text(bytes + bytes) == text + text));
    CHECK(has(read_as_text(bytes.substr(0, bytes.size() - 1)), "damaged or cut off"));
    CHECK(has(read_as_text(bytes + "something else"), "damaged or cut off"));
  }
  CHECK(read_as_text(compress_with_gzip("a") + std::string(512, '\0')) == "a");
  CHECK(read_as_text(std::string("\x50\x2A\x4D\x18\0\0\0\0", 8) + compress_with_zstd("a")) == "a");
  for (const char* magic : {"PK\x03\x04", "\xFD\x37zXZ", "BZh9"}) CHECK(read_as_text(magic).starts_with("refused"));
}

TEST_CASE("a file's text has no byte-order mark, no UTF-16 and no bare CR line ends") {
  const std::string utf16("\xFF\xFEx\0\xAC\x20", 6);
  const std::string long_line(kHeadBytes - 1, 'x');
  const std::vector<std::pair<std::string, std::string>> cases = {{"", ""},
                                                                  {"\uFEFF\uFEFFx", "x"},
                                                                  {utf16, "x€"},
                                                                  {compress_with_gzip(utf16), "x€"},
                                                                  {"a\r", "a\n"},
                                                                  {"a\rb\rc\r\n", "a\nb\nc\n\n"},
                                                                  {"a\rb\r\n", "a\rb\r\n"},
                                                                  {long_line + "\r\n", long_line + "\r\n"},
                                                                  {"PAR1\r", "PAR1\r"}};
  for (const auto& [bytes, expected] : cases) {
    INFO(bytes.substr(0, 10));
    CHECK((read_as_text(bytes) == expected));
  }
}

}  // namespace capplan::test
