#include "capplan/util/encoding.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <array>
#include <cstdint>
#include <stdexcept>

#include "capplan/util/text.h"

namespace capplan {
namespace {

void check_icu_status(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw std::runtime_error(fmt::format("ICU failed with {}", u_errorName(status)));
}

/// A character of a text.
struct Character {
  UChar32 code = 0;  ///< negative for bytes that are not UTF-8
  std::string_view bytes;
};

/// Removes the first character from a text that is not empty, and returns it.
Character take_character(std::string_view& text) {
  const auto* const data = reinterpret_cast<const std::uint8_t*>(text.data());
  size_t length = 0;
  UChar32 code = 0;
  U8_NEXT(data, length, text.size(), code);  // NOLINT(bugprone-*): the findings are inside ICU's macro

  const Character character{code, text.substr(0, length)};
  text.remove_prefix(length);
  return character;
}

/// Calls `visit` with each Character of the text, after making it well formed.
template <typename Visit>
void for_each_character(std::string_view text, Visit visit) {
  const std::string well_formed = to_valid_utf8(text);
  for (std::string_view rest = well_formed; !rest.empty();) visit(take_character(rest));
}

/// Returns the UTF-8 for a byte of Windows-1252. ICU is asked once for each byte, since a log may have millions.
const std::string& decode_windows_1252(char byte) {
  static const auto table = [] {
    std::array<std::string, 256> characters;
    for (size_t value = 0; value < characters.size(); ++value) {
      const auto encoded = static_cast<char>(value);
      icu::UnicodeString character(&encoded, 1, "windows-1252");
      if (u_charType(character[0]) == U_CONTROL_CHAR) character = u'?';  // ICU's stand-in for an undefined byte
      character.toUTF8String(characters[value]);
    }
    return characters;
  }();
  return table[static_cast<unsigned char>(byte)];
}

/// Returns whether it is a control character, ends a line, or changes the direction of writing.
bool is_unsafe_to_print(UChar32 code) {
  const bool is_control_or_break = (U_GET_GC_MASK(code) & (U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK)) != 0;
  return is_control_or_break || u_hasBinaryProperty(code, UCHAR_BIDI_CONTROL) != 0;
}

size_t count_terminal_columns(UChar32 code) {
  const bool is_mark_or_format = (U_GET_GC_MASK(code) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0;
  if (is_mark_or_format) return 0;

  const int width = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

}  // namespace

std::optional<Utf16Decoder> Utf16Decoder::detect(std::string_view head) {
  // Two bytes are too short for the marks of the other encodings that ICU knows.
  const std::string_view mark = head.substr(0, 2);
  UErrorCode status = U_ZERO_ERROR;
  const char* const marked =
      ucnv_detectUnicodeSignature(mark.data(), static_cast<std::int32_t>(mark.size()), nullptr, &status);
  if (marked != nullptr) return Utf16Decoder(marked);

  // Without a mark, every second byte of ASCII text is 0. ICU's own detector is statistical, and needs far more text.
  std::string zeros;
  for (const char byte : head.substr(0, 4)) zeros += byte == 0 ? '0' : 'x';
  if (zeros == "x0x0") return Utf16Decoder("UTF-16LE");
  if (zeros == "0x0x") return Utf16Decoder("UTF-16BE");
  return std::nullopt;
}

Utf16Decoder::Utf16Decoder(const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  converter_.reset(ucnv_open(encoding, &status), ucnv_close);
  check_icu_status(status);
}

std::string Utf16Decoder::decode(std::string_view block) {
  // There is room for the part of a character that the converter kept from the last block.
  std::u16string units(block.size() / 2 + 2, u'\0');
  char16_t* end = units.data();
  const char* source = block.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_toUnicode(converter_.get(), &end, units.data() + units.size(), &source, block.data() + block.size(), nullptr,
                 /*flush=*/0, &status);
  check_icu_status(status);

  std::string text;
  icu::UnicodeString(units.data(), static_cast<std::int32_t>(end - units.data())).toUTF8String(text);
  return text;
}

bool is_well_formed_utf8(std::string_view bytes) {
  return bytes.empty() || simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string to_valid_utf8(std::string_view bytes) {
  if (is_well_formed_utf8(bytes)) return std::string(bytes);

  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const Character character = take_character(bytes);
    if (character.code >= 0) {
      text += character.bytes;
    } else {
      for (const char byte : character.bytes) text += decode_windows_1252(byte);
    }
  }
  return text;
}

std::string decode_text(std::string_view bytes) {
  std::optional<Utf16Decoder> utf16 = Utf16Decoder::detect(bytes);
  std::string text = utf16 ? utf16->decode(bytes) : to_valid_utf8(bytes);

  // A tool that adds a mark does not always look for one that is already there.
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
}

std::string printable(std::string_view text) {
  std::string line;
  for_each_character(
      text, [&](const Character& character) { line += is_unsafe_to_print(character.code) ? " " : character.bytes; });
  return line;
}

std::string double_quoted(std::string_view text) {
  std::string literal = "\"";
  for_each_character(text, [&](const Character& character) {
    if (character.code == '"' || character.code == '\\') literal += '\\';
    if (is_unsafe_to_print(character.code)) {
      literal += fmt::format("\\u{:04x}", character.code);
    } else {
      literal += character.bytes;
    }
  });
  return literal + '"';
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  for_each_character(text, [&](const Character& character) { width += count_terminal_columns(character.code); });
  return width;
}

std::string truncate_text(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);

  while (bytes > 0 && U8_IS_TRAIL(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

}  // namespace capplan
