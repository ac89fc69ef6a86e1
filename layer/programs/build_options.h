// Build options as text. What a driver makes of their quoting is for option_reading.h to find out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clsan {

struct BuildOption {
  enum class Kind : uint8_t {
    kMacro,     // -D or -U
    kFolder,    // -I
    kPrelude,   // -include
    kWarning,   // Changes messages alone.
    kCompiler,  // Still matters for source that is already preprocessed.
    kUnknown,
  };

  // Without the quoting that a shell would remove, and with its value joined to it.
  std::string Plain() const;
  // Of a kMacro: "F(x)" and "F" for -DF(x)=x.
  std::string Head() const;
  std::string Name() const;

  Kind kind = Kind::kUnknown;
  std::string gap;   // The white space before it.
  std::string text;  // As written, with its value.
};

std::vector<BuildOption> SplitOptions(std::string_view text);

// An option with placeholders for all but its quoting. Options of one form are read in one way.
struct OptionForm {
  // A macro gets the given name.
  explicit OptionForm(const BuildOption& option, std::string_view name = "");
  static std::string Placeholder(size_t index);
  // Puts the pieces in the place of their placeholders. Nothing if one of those is missing.
  std::optional<std::string> FillIn(std::string value) const;

  std::string text;
  std::vector<std::string> pieces;  // What each placeholder stands for.
};

}  // namespace clsan
