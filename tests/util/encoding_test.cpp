// Tests the conversion of text to UTF-8, and what makes it safe to print.
#include "capplan/util/encoding.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("bytes that are not UTF-8 are read as Windows-1252") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", ""},
      {"aé€😀", "aé€😀"},
      {"caf\xE9 é \x80\x93\x9F\xA0\xFF", "café é €“Ÿ\xC2\xA0ÿ"},
      {"\x81\x8D\x8F\x90\x9D", "?????"},
      {"\xE2\x82", "â‚"},            // cut off
      {"\xC0\xAF", "À¯"},            // longer than it has to be
      {"\xED\xB0\x80", "í°€"},       // a surrogate
      {"\xF4\x91\x80\x80", "ô‘€€"},  // beyond Unicode
      {{"\0\xE9", 2}, {"\0é", 3}}};
  for (const auto& [bytes, expected] : cases) {
    CHECK(to_valid_utf8(bytes) == expected);
    CHECK(is_well_formed_utf8(bytes) == (bytes == expected));
  }
}

TEST_CASE("any bytes become text that a strict JSON parser reads back from its literal") {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    std::string bytes(8, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random.whole(0, 255));
    CHECK(Json::parse(double_quoted(bytes)) == to_valid_utf8(bytes));
  }
}

TEST_CASE("a text file is decoded from UTF-16, and loses its mark and its CRs") {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> cases = {{"\xFF\xFE\xAC\x20\r\0\n\0"s, "€\n"},
                                                                  {"\xFE\xFF\xD8\x3D\xDE\x00"s, "😀"},
                                                                  {"x\0y\0"s, "xy"},
                                                                  {"\0x\0y"s, "xy"},
                                                                  {"x\0\0y"s, "x\0\0y"s},
                                                                  {"x\0y"s, "x\0y"s},
                                                                  {"\xFF\xFE", ""},
                                                                  {"\xFF", "ÿ"},
                                                                  {"\xFF\xFE\x3D\xD8x\0"s, "\uFFFDx"},
                                                                  {"\uFEFF\uFEFFx\r\ny\rz\xE9", "x\ny\nzé"}};
  for (const auto& [bytes, expected] : cases) CHECK(decode_text(bytes) == expected);
}

TEST_CASE("UTF-16 decodes alike wherever it is cut into blocks") {
  const std::string bytes("x\0y\0\x3D\xD8\x00\xDE\xAC\x20z\0", 12);
  for (size_t cut = 0; cut <= bytes.size(); ++cut) {
    Utf16Decoder decoder = Utf16Decoder::detect(bytes).value();
    std::string text = decoder.decode(bytes.substr(0, cut));
    text += decoder.decode(bytes.substr(cut));
    CHECK(text == "xy😀€z");
  }
}

TEST_CASE("characters that could steer a terminal are blanked or escaped") {
  for (const int code : {0x0, 0x1B, 0x1F, 0x7F, 0x9F, 0x61C, 0x200E, 0x2028, 0x2029, 0x202E, 0x2066, 0x2069}) {
    const std::string literal = fmt::format("\"\\u{:04x}\"", code);
    const auto character = Json::parse(literal).get<std::string>();
    CHECK(printable(character) == " ");
    CHECK(double_quoted(character) == literal);
  }
  CHECK(printable("~\u00A0\u200D\xE9") == "~\u00A0\u200Dé");
  CHECK(double_quoted(R"(a"\é)") == R"("a\"\\é")");
}

TEST_CASE("text is measured in terminal columns and cut between characters") {
  for (const auto& [text, width] :
       {std::pair("", 0U), {"aé−€", 4}, {"日本Ａ", 6}, {"😀", 2}, {"e\u0301\u20DD\u200B", 1}}) {
    CHECK(display_width(text) == width);
  }
  for (const auto& [bytes, expected] : {std::pair(5U, "a€b"), {4, "a€…"}, {3, "a…"}, {1, "a…"}, {0, "…"}}) {
    CHECK(truncate_text("a€b", bytes) == expected);
  }
}

}  // namespace capplan::test
