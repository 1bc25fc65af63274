#include "capplan/util/encoding.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/util/text.h"

namespace capplan {
namespace {

bool continues(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

/// Whether it is a control character, ends a line, or changes the direction of text.
bool steers(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x61C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80 >> tail) | (code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

/// Takes one character off the front of `text`.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t tail = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : lead >= 0xC2 ? 1 : 0;
  if (tail > 0 && lead < 0xF5 && text.size() > tail && std::ranges::all_of(text.substr(1, tail), continues)) {
    char32_t code = lead & (0x3F >> tail);
    for (const char c : text.substr(1, tail)) code = (code << 6) | (c & 0x3F);
    const char32_t least = tail == 1 ? 0x80 : tail == 2 ? 0x800 : 0x10000;
    if (code >= least && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF)) {
      text.remove_prefix(tail + 1);
      return code;
    }
  }
  text.remove_prefix(1);
  constexpr std::u32string_view kWindows = U"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  return lead >= 0x80 && lead < 0xA0 ? kWindows[lead - 0x80] : lead;
}

}  // namespace

Encoding detect_encoding(std::string_view head) {
  if (head.starts_with("\xFF\xFE")) return Encoding::kUtf16Little;
  if (head.starts_with("\xFE\xFF")) return Encoding::kUtf16Big;
  if (head.size() < 4) return Encoding::kUtf8;
  if (head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0) return Encoding::kUtf16Little;
  if (head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0) return Encoding::kUtf16Big;
  return Encoding::kUtf8;
}

size_t append_utf16(std::string& out, std::string_view bytes, Encoding encoding) {
  const size_t high = encoding == Encoding::kUtf16Little ? 1 : 0;
  const auto unit = [&](size_t at) -> char32_t {
    return (static_cast<unsigned char>(bytes[at + high]) << 8) | static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  size_t at = 0;
  for (; at + 2 <= bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800) {
      if (at + 4 > bytes.size()) break;
      if ((unit(at + 2) & 0xFC00) == 0xDC00) {
        at += 2;
        code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
      }
    }
    append_utf8(out, code >= 0xD800 && code <= 0xDFFF ? 0xFFFD : code);
  }
  return at;
}

std::string valid_utf8(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) append_utf8(out, take_character(bytes));
  return out;
}

std::string decode_text(std::string_view bytes) {
  std::string text;
  if (const Encoding encoding = detect_encoding(bytes); encoding == Encoding::kUtf8) {
    text = valid_utf8(bytes);
  } else {
    append_utf16(text, bytes, encoding);
  }
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return replaced(replaced(std::move(text), "\r\n", "\n"), "\r", "\n");
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    append_utf8(out, steers(code) ? ' ' : code);
  }
  return out;
}

std::string double_quoted(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const char32_t code = take_character(text);
    if (code == '"' || code == '\\') out += '\\';
    if (steers(code)) {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      append_utf8(out, code);
    }
  }
  return out + '"';
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    const bool combining = (code >= 0x300 && code < 0x370) || (code >= 0x200B && code <= 0x200D) || code == 0xFE0F;
    const bool wide = (code >= 0x2E80 && code < 0xD7A4) || (code >= 0xFF00 && code <= 0xFF60) || code >= 0x1F300;
    width += combining ? 0 : wide ? 2 : 1;
  }
  return width;
}

std::string clipped(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && continues(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

}  // namespace capplan
