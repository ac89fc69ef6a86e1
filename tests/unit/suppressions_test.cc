#include "support/report/suppressions.h"

#include <gmock/gmock.h>

namespace clsan {
namespace {

FindingNames BlurFinding() {
  FindingNames names;
  names[kByRule] = {"kernel-out-of-bounds"};
  names[kByKernel] = {"blur"};
  names[kByFile] = {"/home/project/src/blur.c", "main.c"};
  return names;
}

bool Silences(std::string_view file, const FindingNames& names = BlurFinding()) {
  Suppressions suppressions;
  EXPECT_THAT(suppressions.Parse(file, "known"), testing::IsEmpty()) << file;
  return suppressions.Match(names);
}

TEST(SuppressionFiles, AllTermsOfAnyLineMustMatch) {
  EXPECT_TRUE(Silences("rule: kernel-*; kernel: blur"));
  EXPECT_FALSE(Silences("rule: kernel-*; kernel: sharpen"));
  EXPECT_TRUE(Silences("kernel: sharpen\nfile: main.c"));
  EXPECT_FALSE(Silences("function: *"));
  EXPECT_FALSE(Silences("# kernel: blur\n\n"));
}

TEST(SuppressionFiles, APathGoesByEachOfItsTails) {
  EXPECT_TRUE(Silences("file: src/blur.c"));
  EXPECT_FALSE(Silences("file: rc/blur.c"));
}

TEST(SuppressionFiles, AreReadAsEditorsSaveThem) {
  for (const char* file :
       {"\xef\xbb\xbfkernel: blur\r\n", "# old\rkernel: blur\r", "\n\tkernel :\tblur ; # why\n"})
    EXPECT_TRUE(Silences(file)) << file;
}

TEST(SuppressionFiles, AMistakeIsNamedByItsLineAndSparesTheRest) {
  using testing::StartsWith;
  Suppressions suppressions;
  EXPECT_THAT(suppressions.Parse("kernal: blur\nrule: no-such-rule\nfile:\nkernel: blur", "known"),
              testing::ElementsAre(StartsWith("known:1: 'kernal: blur' is not"),
                                   StartsWith("known:2: no rule matches"),
                                   StartsWith("known:3: 'file:' has no name")));
  EXPECT_TRUE(suppressions.Match(BlurFinding()));
  EXPECT_THAT(suppressions.Parse(std::string("k\0e\0", 4), "known"),
              testing::ElementsAre(testing::HasSubstr("UTF-16")));
}

TEST(SuppressionFiles, AWrittenLineMatchesItsOwnNamesAlone) {
  FindingNames names = BlurFinding();
  names[kByFunction] = {"operator[] #1; *"};
  const std::string line = Suppressions::LineFor(names);
  EXPECT_TRUE(Silences(line, names));
  names[kByFunction] = {"operator[] #1; other"};
  EXPECT_FALSE(Silences(line, names));
}

}  // namespace
}  // namespace clsan
