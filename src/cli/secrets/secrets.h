// Decides which parts of the command line and the environment are secrets.
#pragma once

#include <string>
#include <vector>

#include "capplan/cli/run.h"

namespace capplan::cli {

/// A text that must not be shown or saved.
struct Secret {
  std::string text;
  /// It could also be a name or an ordinary word, so it is hidden only as a whole word, and only in a sentence.
  bool is_ambiguous = false;
};

/// Returns the API key, the Prometheus token, and the credentials in headers and URLs, each also in base64.
/// It looks at every argument before it is parsed, because a usage error may quote one that is in the wrong place.
/// It leaves out values that cannot be told from ordinary output, such as the 1 of `X-Scope-OrgID: 1`.
std::vector<Secret> find_secrets(const Strings& arguments, const Console& console);

/// Returns the password of a URL, and the values of those parameters whose names say that they are credentials.
Strings find_url_secrets(const std::string& url);

}  // namespace capplan::cli
