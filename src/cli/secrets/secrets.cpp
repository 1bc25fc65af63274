#include "cli/secrets/secrets.h"

#include <yaml-cpp/binary.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "capplan/http/url.h"

namespace capplan::cli {
namespace {

constexpr size_t kShortestSecret = 4;  // Anything shorter turns up in ordinary text.
constexpr size_t kShortestNumber = 6;  // A shorter one may be a year or a count.
constexpr size_t kShortestToken = 7;   // From here, a mix of letters and other characters is hardly a word.
constexpr size_t kLongestWord = 12;    // A longer run of letters is hardly a word either.
constexpr size_t kLongestName = 15;    // This is for the name of a tenant or a team, which a pool may share.

bool names_a_credential(std::string_view name) {
  static constexpr std::array kEndings = {"auth", "authentication", "authorization", "cookie",   "credential", "jwt",
                                          "key",  "pass",           "passwd",        "password", "pwd",        "secret",
                                          "sig",  "session",        "signature",     "token"};
  return std::ranges::any_of(kEndings,
                             [word = normalize_name(name)](const char* ending) { return word.ends_with(ending); });
}

bool is_auth_scheme(std::string_view word) { return is_one_of(lower(word), {"bearer", "basic", "token", "apikey"}); }

/// Splits NAME=VALUE pairs. A part without a name is a value.
std::vector<std::pair<std::string, std::string>> split_parameters(std::string_view text, char separator) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& part : split(text, separator)) {
    const size_t equals = part.find('=');
    if (equals == std::string::npos) {
      pairs.emplace_back("", part);
    } else {
      pairs.emplace_back(part.substr(0, equals), part.substr(equals + 1));
    }
  }
  return pairs;
}

std::string encode_base64(const std::string& bytes) {
  return YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

size_t count_letters(std::string_view text) { return std::ranges::count_if(text, is_letter); }

/// Returns the texts that a server might echo from a header's value: its words, itself, and the values of its cookies.
Strings list_header_parts(std::string_view value) {
  Strings parts = split(value, ' ');
  parts.emplace_back(value);
  for (const auto& [cookie, content] : split_parameters(value, ';')) parts.push_back(content);
  return parts;
}

/// Collects the secrets in credentials, headers and URLs.
class SecretFinder {
 public:
  [[nodiscard]] const std::vector<Secret>& secrets() const { return secrets_; }

  /// A placeholder such as OPENAI_API_KEY=none must not change the output of a command that never sends it.
  void add_credential(std::string_view text, bool may_be_sent = true) {
    text = trim(text);
    const size_t letters = count_letters(text);
    const size_t shortest = letters == 0 ? kShortestNumber : kShortestSecret;
    if (text.size() < shortest) return;

    const bool is_token = text.size() >= kShortestToken && letters > 0 && letters < text.size();
    const bool is_ambiguous = !is_token && text.size() <= kLongestWord;
    if (may_be_sent || !is_ambiguous) add(std::string(text), is_ambiguous);
  }

  void add_header(const std::string& header) {
    // Without a colon, the user has probably left out the name, so all of it counts as a credential.
    const size_t colon = header.find(':');
    const std::string name = header.substr(0, colon);
    const bool is_named_as_secret = colon == std::string::npos || names_a_credential(name);
    // A router picks the model by such a header, and a measurement has to keep the model's name.
    if (!is_named_as_secret && has_word(split_words(name), "model host accept agent")) return;

    std::string_view value = trim(std::string_view(header).substr(colon + 1));
    const std::string scheme(value.substr(0, value.find(' ')));
    if (is_auth_scheme(scheme)) value = trim(value.substr(scheme.size()));
    if (lower(scheme) == "basic") add_basic_login(std::string(value));

    for (const std::string& part : list_header_parts(value)) {
      if (is_named_as_secret || is_auth_scheme(scheme)) {
        add_credential(part);
      } else {
        add_unnamed_value(part);
      }
    }
  }

  void add_url(const std::string& url) {
    for (const std::string& secret : find_url_secrets(url)) add_credential(secret);
    const UrlCredentials found = find_url_credentials(url);
    if (!found.password.empty()) add(found.user + ":" + found.password, false);

    // A long user name without a password, or a long value of any parameter, is likely to be a token.
    if (found.password.empty() && found.user.size() > kLongestName) add_unnamed_value(found.user);
    for (const auto& [name, value] : split_parameters(found.query, '&')) {
      if (value.size() > kLongestName) add_unnamed_value(value);
    }
  }

 private:
  /// Nothing says that this value is a credential, so a number or a plain word is taken to be harmless.
  void add_unnamed_value(const std::string& text) {
    const size_t letters = count_letters(text);
    const bool is_plain = text.size() <= kLongestWord && (letters == 0 || letters == text.size());
    if (text.size() >= kShortestToken && !is_plain) add(text, text.size() <= kLongestName);
  }

  void add_basic_login(const std::string& encoded) {
    const std::vector<unsigned char> bytes = YAML::DecodeBase64(encoded);
    const std::string login(bytes.begin(), bytes.end());
    if (has(login, ":")) add_credential(login.substr(login.find(':') + 1));
  }

  /// Adds its base64 too. Inside a longer text, that depends on where it starts within a group of three bytes.
  void add(const std::string& text, bool is_ambiguous) {
    secrets_.push_back({text, is_ambiguous});
    for (size_t offset = 0; offset < 3; ++offset) {
      // A character of base64 has six bits. Those that take no bit from the text's neighbours are kept.
      const size_t first = (offset * 8 + 5) / 6;
      const size_t end = (offset + text.size()) * 8 / 6;
      const std::string code = encode_base64(std::string(offset, ' ') + text).substr(first, end - first);
      if (code.size() < kShortestToken) continue;
      secrets_.push_back({code});
      secrets_.push_back({replace_all(replace_all(code, "+", "-"), "/", "_")});  // This is the alphabet for URLs.
    }
  }

  std::vector<Secret> secrets_;
};

/// Says whether an argument outside --header, such as after curl's -H, is a header with a credential.
bool looks_like_secret_header(const std::string& argument) {
  const std::string name = argument.substr(0, argument.find(':'));
  return has(argument, ":") && names_a_credential(name) &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '-'; });
}

/// Joins a header that the shell has split for want of quotes, as in `--header Authorization: Bearer TOKEN`.
std::string rejoin_header(std::string header, const Strings& arguments, size_t next) {
  const auto lacks_value = [&] {
    const std::string_view value = trim(std::string_view(header).substr(header.find(':') + 1));
    return value.empty() || is_auth_scheme(value);
  };
  while (next < arguments.size() && lacks_value() && !arguments[next].starts_with('-')) {
    header += " " + arguments[next];
    ++next;
  }
  return header;
}

/// Says whether an argument may be a URL without its scheme that holds a credential, such as me:password@host.
bool may_be_bare_url(const std::string& argument) {
  if (argument.find_first_of("@?") == std::string::npos) return false;
  const bool is_assignment = argument.find('=') < argument.find_first_of(":?");
  std::error_code error;
  return !is_assignment && !std::filesystem::exists(argument, error);
}

/// Returns the URLs in an argument, all with the scheme http. One inside a longer text ends at the next space.
Strings find_urls(const std::string& argument) {
  Strings urls;
  for (size_t at = argument.find("://"); at != std::string::npos; at = argument.find("://", at + 1)) {
    const bool is_whole_argument = std::ranges::all_of(argument.substr(0, at), is_letter);
    const size_t end = is_whole_argument ? argument.size() : argument.find(' ', at);
    urls.push_back("http" + argument.substr(at, end - at));
  }
  if (urls.empty() && may_be_bare_url(argument)) urls.push_back("http://" + argument);
  return urls;
}

/// Returns the arguments with each --flag=value as two.
Strings separate_flag_values(const Strings& arguments) {
  Strings words;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.starts_with("--") ? argument.find('=') : std::string::npos;
    words.push_back(argument.substr(0, equals));
    if (equals != std::string::npos) words.push_back(argument.substr(equals + 1));
  }
  return words;
}

}  // namespace

std::vector<Secret> find_secrets(const Strings& arguments, const Console& console) {
  const Strings words = separate_flag_values(arguments);
  SecretFinder finder;
  finder.add_credential(console.prometheus_token, std::ranges::count(words, "--prometheus") > 0);
  finder.add_credential(console.openai_key, std::ranges::count(words, "--url") > 0);

  for (size_t i = 0; i < words.size(); ++i) {
    const bool follows_header_flag = i > 0 && words[i - 1] == "--header";
    if (follows_header_flag || looks_like_secret_header(words[i])) {
      finder.add_header(rejoin_header(words[i], words, i + 1));
    }
    for (const std::string& url : find_urls(words[i])) finder.add_url(url);
  }
  return finder.secrets();
}

Strings find_url_secrets(const std::string& url) {
  const UrlCredentials found = find_url_credentials(url);
  Strings secrets = {found.password};
  for (const auto& [name, value] : split_parameters(found.query, '&')) {
    if (names_a_credential(name)) secrets.push_back(value);
  }
  std::erase(secrets, "");
  return secrets;
}

}  // namespace capplan::cli
