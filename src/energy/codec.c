#include "energy/codec.h"

#include "kernel/matrix.h"
#include "table/picture.h"

enum {
    HIDDEN = 256,
    LONGEST_SIDE = 8, /* of the last feature map */
    MOST_HALVINGS = 12,
    IMAGE_BATCH = 16,
    ROW_BATCH = 32
};

bl_dimensions bl_codec_shape(const bl_codec *codec)
{
    if (codec->image[0] == 0)
        return (bl_dimensions){1, 1, codec->columns};
    const bl_picture picture = bl_picture_of(codec->image);
    return (bl_dimensions){picture.height, picture.width, picture.planes * picture.channels};
}

int bl_codec_column(const bl_codec *codec, int position)
{
    const int planes = codec->image[0] == 0 ? 1 : bl_picture_of(codec->image).planes;
    return position % planes * (codec->columns / planes) + position / planes;
}

/* The feature maps, from the image's size down. Returns the halvings between them. */
static int plan_maps(const bl_codec *codec, bl_dimensions map[MOST_HALVINGS + 1])
{
    int halvings = 0;
    map[0] = bl_codec_shape(codec);
    map[0].channels = 16;
    for (; halvings < MOST_HALVINGS; halvings++) {
        const bl_dimensions last = map[halvings];
        if (BL_MAX(last.height, last.width) <= LONGEST_SIDE)
            break;
        map[halvings + 1] = (bl_dimensions){(last.height + 1) / 2, (last.width + 1) / 2,
                                            BL_MIN(2 * last.channels, 64)};
    }
    return halvings;
}

static bl_layer dense(int units, bool activated)
{
    return (bl_layer){BL_DENSE, {1, 1, units}, activated};
}

bl_convnet bl_codec_encoder(const bl_codec *codec)
{
    bl_dimensions map[MOST_HALVINGS + 1];
    bl_layer layers[BL_CONVNET_MAX_LAYERS];
    const int halvings = plan_maps(codec, map);
    int count = 0;
    for (int i = 0; i < halvings; i++) {
        layers[count++] = (bl_layer){BL_CONVOLUTION, map[i], true};
        layers[count++] = (bl_layer){BL_MAX_POOLING};
    }
    if (halvings == 0)
        layers[count++] = dense(HIDDEN, true);
    layers[count++] = dense(HIDDEN, true);
    layers[count++] = dense(2 * codec->code, false);
    return bl_convnet_of(bl_codec_shape(codec), layers, count);
}

bl_convnet bl_codec_decoder(const bl_codec *codec)
{
    bl_dimensions map[MOST_HALVINGS + 1];
    bl_layer layers[BL_CONVNET_MAX_LAYERS] = {dense(HIDDEN, true), dense(HIDDEN, true)};
    const int halvings = plan_maps(codec, map);
    int count = 2;
    if (halvings > 0) {
        layers[1].out = map[halvings];
        layers[1].out.channels = map[halvings - 1].channels;
    }
    for (int i = halvings - 1; i >= 0; i--) {
        layers[count++] = (bl_layer){BL_UPSAMPLING, map[i]};
        layers[count++] = (bl_layer){BL_CONVOLUTION, map[BL_MAX(i - 1, 0)], true};
    }
    layers[count++] = (bl_layer){halvings > 0 ? BL_CONVOLUTION : BL_DENSE, bl_codec_shape(codec)};
    return bl_convnet_of((bl_dimensions){1, 1, codec->code}, layers, count);
}

int64_t bl_codec_size(const bl_codec *codec)
{
    return bl_codec_encoder(codec).size + bl_codec_decoder(codec).size +
           bl_matrix_padded(bl_codec_shape(codec).channels);
}

/* Small last layers start every row at the centres, with a standard Gaussian for its code. */
static void initialize(const bl_convnet *net, bl_stream stream, float *parameters)
{
    const bl_convnet_step *last = bl_convnet_layer(net, net->layers - 1);
    bl_convnet_initialize(net, stream, parameters);
    for (int64_t at = last->weights; at < last->biases; at++)
        parameters[at] *= 0.1F;
}

void bl_codec_initialize(const bl_codec *codec, bl_stream stream, float *parameters)
{
    const bl_convnet encoder = bl_codec_encoder(codec), decoder = bl_codec_decoder(codec);
    initialize(&encoder, bl_substream(stream, 0), parameters);
    initialize(&decoder, bl_substream(stream, 1), parameters + encoder.size);
}

double bl_codec_products(const bl_codec *codec)
{
    const bl_convnet encoder = bl_codec_encoder(codec), decoder = bl_codec_decoder(codec);
    return bl_convnet_products(&encoder) + bl_convnet_products(&decoder);
}

int bl_codec_batch(const bl_codec *codec)
{
    return codec->image[0] > 0 ? IMAGE_BATCH : ROW_BATCH;
}
