#pragma once

#include <functional>

#include "capplan/report/json_parts.h"

/// Describes a JSON object once, for writing it, reading it back, upgrading it and giving its schema:
///
///     Record<Gap, SavedGap>().add("start", &Gap::start).into(&SavedGap::start).add("note", note_of).added_later()
///
/// A field is written from a `Source` by anything that std::invoke takes, and its type in the schema follows from what
/// that returns. Only fields with `into` are read, so no other field can make a file damaged.
namespace capplan::record {

/// The target of a record that is only written.
struct NotRead {};

/// Called with the path of a field that is missing or wrong. It does not return.
using Refuse = std::function<void(const std::string& path)>;

/// One field, without its C++ types.
struct Node {
  std::string name;
  Json schema;                        ///< without that of `children`
  std::optional<Json> default_value;  ///< of a field that earlier releases did not write
  std::vector<Node> children;         ///< of an object, or of each item of a list
  bool is_list = false;
  std::function<Json(const void* source)> write;  ///< a null source gives nulls and empty lists
  std::function<void(const Node& self, const Json* value, void* target, const std::string& path, const Refuse&)> read;
};

Json write_all(const std::vector<Node>& nodes, const void* source);
/// `prefix` comes before each name in a refusal.
void read_all(const std::vector<Node>& nodes, const Json& object, void* target, const std::string& prefix,
              const Refuse& refuse);
/// Gives each field that an earlier release did not write its default.
void upgrade_all(const std::vector<Node>& nodes, Json& object);
Json schema_of_all(const std::vector<Node>& nodes);

/// A JSON type that may also be null.
Json nullable(const char* type);

// These say whether the value was sound. `value` is null where the field is missing.
bool read_value(const Json* value, std::string& text);
bool read_value(const Json* value, bool& flag);
bool read_value(const Json* value, Maybe& amount);
bool read_value(const Json* value, MaybeDate& date);
bool read_value(const Json* value, const Json*& unread);

template <typename T>
constexpr bool kIsOptional = requires(T value) { value.has_value(); };

template <typename T>
Json value_json(const T& value) {
  if constexpr (kIsOptional<T>) {
    return value ? value_json(*value) : Json();
  } else if constexpr (std::is_same_v<T, Date>) {
    return value.text();
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return text_or_null(std::string(value));
  } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
    return figure(value);
  } else {
    return value;
  }
}

template <typename T>
Json value_schema() {
  if constexpr (kIsOptional<T>) {
    return value_schema<typename T::value_type>();
  } else if constexpr (std::is_same_v<T, Date> || std::is_convertible_v<T, std::string_view>) {
    return nullable("string");
  } else if constexpr (std::is_arithmetic_v<T>) {
    return nullable(std::is_same_v<T, bool> ? "boolean" : "number");
  } else {
    Json list = nullable("array");
    list["items"] = value_schema<typename T::value_type>();
    return list;
  }
}

/// What a getter gave, be that an object, an optional or a pointer; null if there is none.
template <typename Part, typename Held>
const Part* address_of(const Held& held) {
  if constexpr (std::is_convertible_v<const Held*, const Part*>) {
    return &held;
  } else {
    return held ? &*held : nullptr;
  }
}

// Getters are taken by value, so that a function decays to a pointer that a lambda can keep.
// NOLINTBEGIN(performance-unnecessary-value-param)
template <typename Source, typename Target = NotRead>
class Record {
 public:
  /// A result, to ten digits; a text, with "" as null; a flag; a date; or a list of numbers.
  template <typename Get>
  Record& add(std::string name, Get get) {
    using Value = std::remove_cvref_t<std::invoke_result_t<Get, const Source&>>;
    return add_json(std::move(name), value_schema<Value>(),
                    [get](const Source& source) { return value_json(std::invoke(get, source)); });
  }

  /// A number that has to read back exactly.
  template <typename Get>
  Record& add_exact(std::string name, Get get) {
    return add_json(std::move(name), nullable("number"),
                    [get](const Source& source) { return exactly(std::invoke(get, source)); });
  }

  template <typename Write>
  Record& add_json(std::string name, Json schema, Write write) {
    append(std::move(name), std::move(schema)).write = [write](const void* source) {
      return source == nullptr ? Json() : Json(write(source_at(source)));
    };
    return *this;
  }

  /// An object that is always there, and has nulls where `get` gives nothing. It is read into this record's target.
  template <typename Get, typename Part, typename PartTarget>
  Record& object(std::string name, Get get, const Record<Part, PartTarget>& part) {
    Node& node = nested<Part>(std::move(name), get, part.nodes(), false);
    if constexpr (!std::is_same_v<PartTarget, NotRead>) {
      static_assert(std::is_same_v<PartTarget, Target>);
      node.read = [](const Node& self, const Json* value, void* target, const std::string& path, const Refuse& refuse) {
        static const Json kMissing;
        read_all(self.children, value == nullptr ? kMissing : *value, target, path + ".", refuse);
      };
    }
    return *this;
  }

  /// The same fields, in this object itself.
  template <typename Get, typename Part>
  Record& merge(Get get, const Record<Part, Target>& part) {
    for (Node node : part.nodes()) {
      node.write = [get, write = node.write](const void* source) {
        return source == nullptr ? write(nullptr) : write(address_of<Part>(std::invoke(get, source_at(source))));
      };
      nodes_.push_back(std::move(node));
    }
    return *this;
  }

  /// An object that is null where `get` gives nothing.
  template <typename Get, typename Part, typename Saved>
  Record& object_or_null(std::string name, Get get, const Record<Part, Saved>& part,
                         std::optional<Saved> Target::* member = nullptr) {
    Node& node = nested<Part>(std::move(name), get, part.nodes(), true);
    if (member == nullptr) return *this;
    node.read = [member](const Node& self, const Json* value, void* target, const std::string& /*path*/,
                         const Refuse& refuse) {
      if (value != nullptr && value->is_object())
        read_all(self.children, *value, &(target_at(target).*member).emplace(), "", refuse);
    };
    return *this;
  }

  template <typename Get, typename Item, typename Saved>
  Record& list(std::string name, Get get, const Record<Item, Saved>& item,
               std::vector<Saved> Target::* member = nullptr) {
    Node& node = append(std::move(name), {{"type", "array"}});
    node.children = item.nodes();
    node.is_list = true;
    node.write = [get, item](const void* source) {
      if (source == nullptr) return Json::array();
      return json_list(std::invoke(get, source_at(source)), [&](const Item& one) { return item.write(one); });
    };
    if (member == nullptr) return *this;
    node.read = [member](const Node& self, const Json* value, void* target, const std::string& path,
                         const Refuse& refuse) {
      if (value == nullptr || !value->is_array()) return refuse(path);
      for (const Json& one : *value)
        read_all(self.children, one, &(target_at(target).*member).emplace_back(), "", refuse);
    };
    return *this;
  }

  /// Reads the field that was added last into this member.
  template <typename Member>
  Record& into(Member Target::* member) {
    nodes_.back().read = [member](const Node& /*self*/, const Json* value, void* target, const std::string& path,
                                  const Refuse& refuse) {
      if (!read_value(value, target_at(target).*member)) refuse(path);
    };
    return *this;
  }

  /// Marks the field that was added last as one that format 1.0 lacks.
  Record& added_later(Json default_value = nullptr) {
    nodes_.back().default_value.emplace(std::move(default_value));
    return *this;
  }

  [[nodiscard]] Json write(const Source& source) const { return write_all(nodes_, &source); }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  static const Source& source_at(const void* source) { return *static_cast<const Source*>(source); }
  static Target& target_at(void* target) { return *static_cast<Target*>(target); }

  Node& append(std::string&& name, Json&& schema) {
    Node& node = nodes_.emplace_back();
    node.name = std::move(name);
    node.schema = std::move(schema);
    return node;
  }

  template <typename Part, typename Get>
  Node& nested(std::string&& name, Get get, const std::vector<Node>& children, bool may_be_null) {
    const auto write_part = [children, may_be_null](const Part* part) {
      return part == nullptr && may_be_null ? Json() : write_all(children, part);
    };
    Node& node = append(std::move(name), may_be_null ? nullable("object") : Json{{"type", "object"}});
    node.children = children;
    node.write = [get, write_part](const void* source) {
      if (source == nullptr) return write_part(nullptr);
      return write_part(address_of<Part>(std::invoke(get, source_at(source))));
    };
    return node;
  }

  std::vector<Node> nodes_;
};
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace capplan::record
