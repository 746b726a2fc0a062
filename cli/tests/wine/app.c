/* An app that ends in the way that its arguments ask for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static PROCESS_INFORMATION start(char *line, char *environment) {
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION process;
    if (!CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, environment, NULL, &startup, &process)) exit(99);
    return process;
}

int main(int count, char **words) {
    const char *verb = count > 1 ? words[1] : "";
    if (!strcmp(verb, "exit")) ExitProcess(strtoul(words[2], NULL, 0));
    /* Counts in a file until there is one called `stop`, so that a test can tell whether it runs. */
    if (!strcmp(verb, "tick")) {
        for (int tick = 0; tick < 3000 && GetFileAttributesA("stop") == INVALID_FILE_ATTRIBUTES; tick++) {
            FILE *file = fopen(words[2], "a");
            if (!file) return 0;
            fputc('.', file);
            fclose(file);
            Sleep(20);
        }
        return 0;
    }
    /* Runs each command line, all at once, with no environment. Hides how they end. */
    if (!strcmp(verb, "bare")) {
        HANDLE processes[MAXIMUM_WAIT_OBJECTS];
        for (int index = 2; index < count; index++) processes[index - 2] = start(words[index], "A=1\0").hProcess;
        WaitForMultipleObjects(count - 2, processes, TRUE, INFINITE);
        return 0;
    }
    if (!strcmp(verb, "leave")) {
        start(words[2], NULL);
        return 0;
    }
    return 98;
}
