/* Runs a SavedModel through TensorFlow's C API, as a server without Python does.
 *
 *     run_signature MODEL OUTPUT FEED ...
 *
 * OUTPUT is a tensor's name. A FEED is NAME,TYPE,FILE,DIMENSION,... where the file has the raw
 * values, or the one string. It prints the output's floats.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

enum { MOST_FEEDS = 16, MOST_AXES = 4, MOST_BYTES = 1 << 20 };

static void check(TF_Status *status) {
    if (TF_GetCode(status) != TF_OK) {
        fprintf(stderr, "%s\n", TF_Message(status));
        exit(1);
    }
}

static TF_Output named(TF_Graph *graph, char *name) {
    char *colon = strrchr(name, ':');
    *colon = 0;
    return (TF_Output){TF_GraphOperationByName(graph, name), atoi(colon + 1)};
}

/* From the rest of the text that strtok is in. */
static TF_Tensor *next_tensor(void) {
    static char content[MOST_BYTES];
    TF_DataType type = atoi(strtok(NULL, ","));
    FILE *file = fopen(strtok(NULL, ","), "rb");
    size_t size = fread(content, 1, sizeof content, file);
    int64_t shape[MOST_AXES];
    int axes = 0;
    for (char *word; (word = strtok(NULL, ","));) shape[axes++] = atoi(word);
    TF_Tensor *tensor =
        TF_AllocateTensor(type, shape, axes, type == TF_STRING ? sizeof(TF_TString) : size);
    if (type == TF_STRING) {
        TF_StringInit(TF_TensorData(tensor));
        TF_StringCopy(TF_TensorData(tensor), content, size);
    } else {
        memcpy(TF_TensorData(tensor), content, size);
    }
    fclose(file);
    return tensor;
}

int main(int count, char **words) {
    const char *tag = "serve";
    TF_Status *status = TF_NewStatus();
    TF_Graph *graph = TF_NewGraph();
    TF_Session *session = TF_LoadSessionFromSavedModel(
        TF_NewSessionOptions(), NULL, words[1], &tag, 1, graph, NULL, status);
    check(status);

    TF_Output feeds[MOST_FEEDS], fetch = named(graph, words[2]);
    TF_Tensor *values[MOST_FEEDS], *result;
    for (int i = 3; i < count; i++) {
        char *name = strtok(words[i], ",");
        values[i - 3] = next_tensor();
        feeds[i - 3] = named(graph, name);
    }
    TF_SessionRun(
        session, NULL, feeds, values, count - 3, &fetch, &result, 1, NULL, 0, NULL, status);
    check(status);
    for (int64_t i = 0; i < TF_TensorElementCount(result); i++)
        printf("%.9g\n", ((float *)TF_TensorData(result))[i]);
    return 0;
}
