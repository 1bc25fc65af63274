#pragma once

#include <string>
#include <string_view>

namespace capplan {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

enum class Encoding { kUtf8, kUtf16Little, kUtf16Big };

/// From a byte-order mark, or from where the zero bytes of ASCII text fall.
Encoding detect_encoding(std::string_view head);
/// Appends the whole characters of `bytes` as UTF-8 and returns how many bytes that used.
size_t append_utf16(std::string& out, std::string_view bytes, Encoding encoding);
/// Keeps valid UTF-8 and reads every other byte as Windows-1252.
std::string valid_utf8(std::string_view bytes);
/// A text file as UTF-8 with LF line ends and no byte-order mark.
std::string decode_text(std::string_view bytes);
/// One line that cannot steer a terminal: control and direction characters become spaces.
std::string printable(std::string_view text);
/// A double-quoted literal that YAML, JSON and PromQL all read back as `text`, with those characters escaped.
std::string double_quoted(std::string_view text);
/// Terminal columns.
size_t display_width(std::string_view text);
/// At most `bytes` long, cut between characters and marked with an ellipsis.
std::string clipped(std::string_view text, size_t bytes);

}  // namespace capplan
