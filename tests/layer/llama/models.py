"""Writes a model of Llama's architecture as a GGUF file in f16: SmolLM2, or one with random weights."""

import json
from pathlib import Path

import gguf
import numpy as np

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
_CONTROL, _NORMAL = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL


def pretrained(folder, path):
    from safetensors import deserialize

    def widened(tensor):  # from bfloat16
        words = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        return words.view(np.float32).reshape(tensor["shape"])

    tensors = deserialize(Path(folder, "model.safetensors").read_bytes())
    config = json.loads(Path(folder, "config.json").read_text())
    _write(path, folder, config, ((name, widened(each)) for name, each in tensors))


def random(folder, path, layers):
    """Makes a model of TinyLlama's width, with the vocabulary in `folder`."""
    width, hidden, keys = 2048, 5632, 256
    config = json.loads(Path(folder, "config.json").read_text()) | {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": hidden,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
    }
    each_layer = {
        **dict.fromkeys(("input_layernorm", "post_attention_layernorm"), (width,)),
        **dict.fromkeys(("self_attn.q_proj", "self_attn.o_proj"), (width, width)),
        **dict.fromkeys(("self_attn.k_proj", "self_attn.v_proj"), (keys, width)),
        **dict.fromkeys(("mlp.gate_proj", "mlp.up_proj"), (hidden, width)),
        "mlp.down_proj": (width, hidden),
    }
    shapes = {
        **dict.fromkeys(("model.embed_tokens", "lm_head"), (config["vocab_size"], width)),
        **{f"model.layers.{i}.{name}": shape for i in range(layers) for name, shape in each_layer.items()},
        "model.norm": (width,),
    }
    normal = np.random.default_rng(7).standard_normal
    tensors = (
        (f"{name}.weight", normal(shape, np.float32) / shape[-1] ** 0.5 + (len(shape) == 1))
        for name, shape in shapes.items()
    )
    _write(path, folder, config, tensors)


def _write(path, folder, config, tensors):
    writer, layers = gguf.GGUFWriter(path, "llama"), config["num_hidden_layers"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_vocabulary(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, values in tensors:
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and not a head's halves
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        stored = values.astype(np.float16 if values.ndim > 1 else np.float32)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer, folder, config):
    tokenizer = json.loads(Path(folder, "tokenizer.json").read_text(encoding="utf-8"))
    ids, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([_CONTROL if each in special else _NORMAL for each in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
