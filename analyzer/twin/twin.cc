#include "analyzer/twin/twin.h"

#include "analyzer/twin/prelude.h"
#include "analyzer/twin/printer.h"

namespace clsan {

void WriteTwin(const Program& program, const TwinRequest& request, TwinSource& twin) {
  const TwinPlan plan = PlanTwin(program, request);
  for (const SourceUnit& source : program.units) {
    Printer printer(plan, source);
    twin.units.push_back(std::string(source.unit.Preamble()) + Prelude(plan, source.unit.dialect) +
                         printer.Run());
    VerifyTwin(source, twin.units.back(), printer.marks());
  }
}

}  // namespace clsan
