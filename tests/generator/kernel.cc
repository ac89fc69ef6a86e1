#include "tests/generator/kernel.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

namespace clsan::generator {
namespace {

constexpr const char* kModernStandard = "-cl-std=CL3.0";

bool Mentions(std::string_view text, std::string_view name) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) || text[at] == '_');
  };
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + name.size())) return true;
  }
  return false;
}

// A few themes for each kernel, so that they meet in a few statements.
std::set<std::string> ChooseThemes(Generator& random, const std::set<std::string>& lacking) {
  const std::map<std::string, int> special_percent = {{"groups", 35},   {"returns", 35}, {"async", 30},
                                                      {"private", 45},  {"local", 30},   {"generic", 25},
                                                      {"variables", 8}, {"images", 10}};
  std::set<std::string> themes;
  std::vector<std::string> ordinary;
  for (const std::string& theme : TheGrammar().themes) {
    if (!special_percent.contains(theme)) {
      if (!lacking.contains(theme)) ordinary.push_back(theme);
    } else if (random.Between(1, 100) <= special_percent.at(theme) && !lacking.contains(theme)) {
      themes.insert(theme);
    }
  }
  for (int left = random.Between(1, 3); left > 0; --left) themes.insert(random.AnyOf(ordinary));
  themes.erase(themes.contains("groups") ? "returns" : "async");
  return themes;
}

// The grammar has room for 16 work-items in a group, and for 4 groups.
Range ChooseRange(Generator& random, bool sees_groups) {
  Range range;
  if (random.OneIn(4)) {
    range.local = {random.Pick<size_t>({1, 2, 4}), random.Pick<size_t>({1, 2, 4})};
    for (const size_t size : range.local) range.global.push_back(size * random.Between(1, 2));
  } else {
    range.local = {random.Pick<size_t>({1, 1, 2, 3, 4, 8, 16, 16})};
    range.global = {range.local[0] * random.Between(1, 4)};
    if (random.OneIn(8)) range.offset = {5};
  }
  if (random.OneIn(4) && !sees_groups) range.local.clear();
  return range;
}

std::string TextOf(const std::vector<Node>& statements) {
  std::string text;
  for (const Node& statement : statements) {
    if (const std::string line = statement.Text(); !line.empty())
      text += fmt::format("  {}{}\n", line,
                          statement.symbol == "planted" ? fmt::format("  {}", kPlantedMark) : "");
  }
  return text;
}

// PoCL's time to compile grows exponentially with barriers under conditions.
bool IsCheap(std::string_view text) {
  constexpr int kMostBarriers = 5;
  constexpr size_t kMostBytes = 600;
  int barriers = 0;
  for (const std::string_view word : {"SYNC", "barrier", "reduce", "wait_group_events"}) {
    for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++barriers;
  }
  return barriers <= kMostBarriers && text.size() <= kMostBytes;
}

// The declarations that `text` needs, directly or not. Adds them to it.
std::vector<std::string> Needed(const Kernel& kernel, const std::vector<Declaration>& declarations,
                                std::string& text) {
  std::vector<std::string> needed;
  for (size_t i = declarations.size(); i-- > 0;) {
    if (!Mentions(text, declarations[i].name)) continue;
    // Each has its own generator, so that it stays the same while the kernel shrinks.
    Deriver deriver(kernel.seed * 1000 + i, kernel.themes);
    needed.insert(needed.begin(), deriver.Fill("", deriver.AnyOf(declarations[i].alternatives), 3).Text());
    text += "\n" + needed.front();
  }
  return needed;
}

}  // namespace

std::string ProofsFor(unsigned seed) { return std::array{"1", "0", "1", "verify"}[seed % 4]; }

std::string OptionsFor(unsigned seed) {
  return fmt::format("proofs={}:nan={:d}", ProofsFor(seed), seed % 4 == 1 || seed % 4 == 2);
}

Kernel MakeKernel(unsigned seed, const std::set<std::string>& lacking, bool plants) {
  Generator random(seed);
  Kernel kernel{.seed = seed, .themes = ChooseThemes(random, lacking)};
  const auto has = [&](const char* theme) { return kernel.themes.contains(theme); };
  kernel.range = ChooseRange(random, has("groups") || has("local"));
  // PoCL 7.1 has no image functions under -cl-std=CL1.2.
  const std::string old_standard = random.OneIn(2) || has("images") ? "" : "-cl-std=CL1.2";
  kernel.options = fmt::format("{} {}", random.Word({"-DBIAS=3", "-D BIAS=(1+1)"}),
                               has("generic") || has("variables") ? kModernStandard : old_standard);

  Deriver deriver(~seed, kernel.themes);
  std::vector<Node>& statements = kernel.statements;
  Node tail;
  do {
    statements.resize(has("groups") ? deriver.Between(1, 3) : deriver.Between(2, 4));
    for (Node& statement : statements)
      statement = deriver.Derive(has("groups") ? "together" : "statement", deriver.Between(4, 8));
    tail = has("groups") && deriver.OneIn(2) ? deriver.Derive("tail", 4) : Node{};
  } while (!IsCheap(TextOf(statements) + tail.Text()));
  if (plants) {
    const auto first_return =
        std::ranges::find_if(statements, [](const Node& node) { return Mentions(node.Text(), "return"); });
    const int place = deriver.Between(0, first_return - statements.begin());
    statements.insert(statements.begin() + place, deriver.Derive("planted", 5));
  }
  const std::string used = "n " + TextOf(statements) + tail.Text();
  for (const Declaration& observer : TheGrammar().observers | std::views::reverse) {
    if (Mentions(used, observer.name)) statements.push_back({"statement", {observer.alternatives[0]}});
  }
  statements.push_back(tail);
  return kernel;
}

Trial Kernel::ToTrial() const {
  const Grammar& grammar = TheGrammar();
  Deriver deriver(seed + 1, themes);
  std::string attributes = deriver.Derive("attribute", 1).Text();
  if (deriver.OneIn(6) && !range.local.empty()) {
    attributes += fmt::format(" __attribute__((reqd_work_group_size({}, {}, 1)))", range.local[0],
                              range.local.size() > 1 ? range.local[1] : 1);
  }
  std::string body = TextOf(statements);
  // An argument puts the prover to the test, but under proofs=1 a new value would cost another twin.
  if (Mentions(body, "armed"))
    body.insert(0, ProofsFor(seed) == "1" ? fmt::format("  const uint armed = in[{}];\n", kArmedWord)
                                          : "  const uint armed = arm;\n");
  // The canary is in the declaration of `n`.
  std::string text = body + " n";
  const auto variables = Needed(*this, grammar.variables, text);
  const auto parameters = Needed(*this, grammar.parameters, text);
  const auto tops = Needed(*this, grammar.tops, text);
  const std::string name = fmt::format("seed{}", seed);
  const std::string source = fmt::format(
      "{}\n{}\nkernel void {}({}) {{\n{}\n  {}\n{}}}\n", fmt::join(tops, "\n"), attributes, name,
      fmt::join(parameters, ", "), deriver.Derive("opening", 1).Text(), fmt::join(variables, "\n  "), body);
  return {seed, name, source, options, range};
}

std::vector<Trial> ThemeProbes() {
  const auto probe = [](const char* theme, const char* options,
                        fmt::format_string<const std::string&> source) {
    const std::string name = fmt::format("{}{}", kProbePrefix, theme);
    return Trial{0, name, fmt::format(source, name), options, {.global = {1}}};
  };
  return {
      probe("images", "",
            "kernel void {}(read_only image2d_t picture, global uint4* all_u) {{ "
            "*all_u = read_imageui(picture, (int2)(0)); }}"),
      probe("generic", kModernStandard,
            "kernel void {}(global uint* all_u) {{ *to_global((uint*)all_u) = 1; }}"),
      probe("variables", kModernStandard,
            "global uint x = 1; kernel void {}(global uint* all_u) {{ *all_u = x++; }}"),
  };
}

}  // namespace clsan::generator
