#pragma once

#include <string>
#include <string_view>

namespace capplan {

/// Whether it is http or https, with a host, and without a query, a fragment or a space.
bool is_plain_http_url(std::string_view url);
/// The address as a message may show it: without its user, password, query and fragment.
std::string url_without_credentials(std::string url);
/// Or "".
std::string password_in(std::string_view url);

}  // namespace capplan
