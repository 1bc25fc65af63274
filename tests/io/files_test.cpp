// Tests how files are found, and how their bytes are read.
#include "capplan/io/files.h"

#include <sstream>

#include "capplan/io/text_stream.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("a path, a folder or a glob names files in sorted order") {
  const Folder folder;
  std::filesystem::create_directories(folder.path("logs/old"));
  for (const char* name : {"b.csv", "a.csv", "[a].txt", ".hidden.csv", "logs/c.csv", "logs/old/d.csv"}) {
    folder.write(name, "x");
  }
  std::filesystem::create_directory_symlink(folder.path("logs"), folder.path("logs/loop"));

  // A + marks a file that was found in a folder.
  const std::vector<std::pair<std::string, std::string>> cases = {{"", ""},
                                                                  {"missing", ""},
                                                                  {".hidden.csv", ".hidden.csv "},
                                                                  {"*.csv", "a.csv b.csv "},
                                                                  {"?.csv", "a.csv b.csv "},
                                                                  {"[a]*", "[a].txt "},
                                                                  {"logs", "+c.csv +d.csv "},
                                                                  {"logs/loop", "+c.csv +d.csv "},
                                                                  {"l*/*.csv", "c.csv "},
                                                                  {"**/*.csv", "a.csv b.csv c.csv d.csv "},
                                                                  {"logs/old/**", "d.csv "}};
  for (const auto& [pattern, expected] : cases) {
    std::string names;
    for (const InputFile& file : expand_path(folder.path(), pattern))
      names += (file.in_folder ? "+" : "") + file.name() + " ";
    INFO(pattern);
    CHECK(names == expected);
  }

  const auto find = [&](const std::string& name) { return find_files(folder.path(), name); };
  CHECK(distinct_files({"logs/c.csv", "logs", "logs/loop/c.csv"}, find).size() == 2);
  CHECK_THROWS_AS(find("*.json"), InputError);
}

TEST_CASE("a plan names a file relative to its own folder, unless an absolute path lies outside it") {
  CHECK(path_for_plan("logs/a.csv", "plans/p.yaml") == "../logs/a.csv");
  CHECK(path_for_plan("/x/plans/logs/a.csv", "/x/plans/p.yaml") == "logs/a.csv");
  CHECK(path_for_plan("/x/logs/a.csv", "/x/plans/p.yaml") == "/x/logs/a.csv");
}

TEST_CASE("a file may grow while it is read, but not shrink or be missing") {
  const Folder folder;
  const InputFile file = InputFile::at(folder.write("log", "abcd"));
  folder.write("log", "abcde");
  const auto source = open_bytes(file);
  source->discard(2);
  CHECK(read_text(*source, "", 10, "") == "cde");

  folder.write("log", "abc");
  CHECK_THROWS_AS(read_head(file), InputError);
  CHECK_THROWS_AS(read_head(InputFile::at(folder.path("missing"))), InputError);
  CHECK_THROWS_AS(read_head(InputFile::at(folder.path())), InputError);
}

TEST_CASE("piped input can be read again, also past the part that is kept in memory") {
  std::string text(9 * kMiB, 'x');
  for (size_t i = 0; i < text.size(); i += 1001) text[i] = static_cast<char>('a' + i % 23);
  std::istringstream pipe(text);
  const InputFile file = InputFile::from_stream(pipe);

  for (const size_t skipped : {size_t{5}, 8 * kMiB + 7, size_t{0}, 10 * kMiB}) {
    const auto source = open_bytes(file);
    source->discard(skipped);
    CHECK((read_text(*source, "", text.size(), "") == text.substr(std::min(skipped, text.size()))));
  }
}

}  // namespace capplan::test
