// Reports are the same under any locale. Few are installed where the tests run, so this file makes its own.
#include <locale>
#include <sstream>

#include "support.h"

namespace capplan::test {
namespace {

class GermanPunctuation : public std::numpunct<char> {
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] char do_thousands_sep() const override { return '.'; }
  [[nodiscard]] std::string do_grouping() const override { return "\3"; }
};

/// While one lives, every new stream writes and reads 1234.5 as 1.234,5.
class GermanLocale {
 public:
  GermanLocale() : previous_(std::locale::global(std::locale(std::locale::classic(), new GermanPunctuation))) {}
  GermanLocale(const GermanLocale&) = delete;
  GermanLocale& operator=(const GermanLocale&) = delete;
  ~GermanLocale() { std::locale::global(previous_); }

 private:
  std::locale previous_;
};

}  // namespace

TEST_CASE("a locale with decimal commas changes nothing that is read or written") {
  const std::string plan_path = source_path("examples/from-files/complete.yaml");
  const auto write_reports = [&] {
    const Folder folder;
    const Ran ran = capplan({plan_path, "--set", "cost.gpu_hour=1234.5", "-o", "-", "-o", folder.path("a.json"), "-o",
                             folder.path("a.html")});
    REQUIRE(ran.code != kCouldNotBeDone);
    return Strings{ran.out, ran.err, contents_of(folder.path("a.json")), contents_of(folder.path("a.html"))};
  };
  const Strings expected = write_reports();

  const GermanLocale locale;
  std::ostringstream stream;
  stream << 1234.5;
  REQUIRE(stream.str() == "1.234,5");
  CHECK((write_reports() == expected));
}

}  // namespace capplan::test
