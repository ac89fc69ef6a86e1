// Each file here adds the checks of one topic.
#pragma once

namespace clsan {

void AddHandleChecks();
void AddPlatformChecks();
void AddQueryChecks();
void AddEventChecks();
void AddBufferChecks();
void AddImageChecks();
void AddBufferTransferChecks();
void AddImageTransferChecks();
void AddSvmChecks();
void AddProgramChecks();
void AddArgumentChecks();
void AddLaunchChecks();

void ReportLeaks();

}  // namespace clsan
