#include "support/report/options.h"

#include <gmock/gmock.h>

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Options Parsed(std::string_view text) {
  Options options;
  EXPECT_THAT(ParseOptions(text, options), IsEmpty()) << text;
  return options;
}

TEST(Options, AnySeparatorWillDo) {
  for (const std::string separator : {":", ",", " ", ", ", "\r\n", "\t", " : "}) {
    const Options options = Parsed("json=/o.json" + separator + "exitcode=7" + separator);
    EXPECT_EQ(options.json, "/o.json");
    EXPECT_EQ(options.exitcode, 7);
  }
}

TEST(Options, ValuesKeepTheirOwnCommasAndSpaces) {
  EXPECT_EQ(Parsed("kernels=blur*,audit,-slow,notes=1").kernels, "blur*,audit,-slow");
  EXPECT_EQ(Parsed("json = /my files/a,b.json").json, "/my files/a,b.json");
  EXPECT_EQ(Parsed("json=/runs, old/n=3.json").json, "/runs, old/n=3.json");
  EXPECT_EQ(Parsed("json='/a:b,notes=1' notes=0").json, "/a:b,notes=1");
}

TEST(Options, TrueAndFalse) {
  EXPECT_TRUE(Parsed("notes=true").notes);
  EXPECT_FALSE(Parsed("notes=1,notes=False").notes);
  EXPECT_EQ(Parsed("proofs=false").proofs, Proofs::kOff);
}

TEST(Options, NoMistakeBecomesAFileName) {
  Options options;
  EXPECT_THAT(ParseOptions("json=/o.json,exitcod=7", options),
              ElementsAre(HasSubstr("unknown option 'exitcod'")));
  EXPECT_THAT(ParseOptions("json=/o.json,notes", options), ElementsAre(HasSubstr("'notes' needs a value")));
  EXPECT_EQ(options.json, "/o.json");
}

}  // namespace
}  // namespace clsan
