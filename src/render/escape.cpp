#include "render/escape.h"

#include "capplan/util/text.h"

namespace capplan {
namespace {

bool follows_alnum(std::string_view text, size_t position) { return position > 0 && is_alnum(text[position - 1]); }

bool precedes_alnum(std::string_view text, size_t position) {
  return position + 1 < text.size() && is_alnum(text[position + 1]);
}

bool needs_backslash(std::string_view text, size_t position) {
  const std::string_view rest = text.substr(position);
  switch (rest.front()) {
    case '_':  // An underscore inside a word is not emphasis.
      return !follows_alnum(text, position) || !precedes_alnum(text, position);
    case '&':  // It could start an entity.
      return rest.size() > 1 && rest[1] != ' ';
    case ':':  // GitHub links to whatever looks like an address.
      return rest.starts_with("://");
    case '.':
      return position >= 3 && lower(text.substr(position - 3, 3)) == "www";
    default:
      return has("\\`*[]<|~", rest.substr(0, 1));
  }
}

/// Returns whether an "@name" or a "#123" starts here, which in a pull request would notify someone.
bool starts_mention(std::string_view text, size_t position) {
  const bool is_sign = text[position] == '@' || text[position] == '#';
  return is_sign && precedes_alnum(text, position) && !follows_alnum(text, position);
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char c : text) {
    switch (c) {
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '&':
        html += "&amp;";
        break;
      case '"':
        html += "&quot;";
        break;
      default:
        html += c;
    }
  }
  return html;
}

std::string escape_markdown(std::string_view text) {
  constexpr std::string_view kZeroWidthSpace = "&#8203;";
  std::string markdown;
  for (size_t position = 0; position < text.size(); ++position) {
    if (needs_backslash(text, position)) markdown += '\\';
    markdown += text[position];
    if (starts_mention(text, position)) markdown += kZeroWidthSpace;
  }
  return markdown;
}

bool starts_markdown_block(std::string_view word) {
  if (word.starts_with('>') || word.starts_with("```")) return true;
  if (word.find_first_not_of("-+=#:") == std::string_view::npos) return true;

  // An item of a numbered list starts with "12." or "12)".
  const size_t digits = word.find_first_not_of("0123456789");
  return digits > 0 && digits == word.size() - 1 && has(".)", word.substr(digits));
}

}  // namespace capplan
