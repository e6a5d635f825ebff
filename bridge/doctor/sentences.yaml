# An invented home, and what its owner might ask for. The sentences and their answers are model-labelled.
# An answer is right if it does what the `rule` does, or what the `recipe` does with its inputs. A sentence with neither
# must be refused.
# No tuning has seen `held_out`. Never change the code or the prompt to suit it.
devices:
  Freezer: {temperature: -19, battery: 80}
  Fridge: {temperature: 4, battery: 90}
  Nursery: {temperature: 20, humidity: 48, battery: 70}
  Bedroom: {temperature: 19, humidity: 50, battery: 60}
  Living room: {temperature: 21, humidity: 45}
  Bathroom: {temperature: 22, humidity: 58}
  Cellar: {temperature: 13, humidity: 60}
  Office: {temperature: 21, humidity: 44, co2: 650}
  Greenhouse: {temperature: 14, humidity: 66}
  Aquarium: {temperature: 25}
  Garage door: {open: false, battery: 75}
  Front door: {open: false, battery: 85}
  Back door: {open: false, unlocked: false}
  Mailbox: {open: false}
  Bedroom window: {open: false}
  Kitchen window: {open: false}
  Kitchen sink: {leak: false, battery: 95}
  Boiler: {leak: false}
  Hall smoke: {smoke: false}
  Attic smoke: {smoke: false}
  Hall motion: {motion: false}
  Washer: {power: 0}
  Heater: {power: 0}
  Sump pump: {power: 0}
  Porch light: {"on": false}
  Anna: {home: true}
  Ben: {home: false}
manual:
  - text: The freezer must stay below 10 °F
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: x > -12.22}
  - text: Keep the nursery between 18 and 22 degrees
    rule: {watch: {x: {device: Nursery, type: temperature}}, when: x < 18 or x > 22}
  - text: Tell me if there is smoke
    rule: {watch: {x: {type: smoke}}, for_each: x, when: value}
  - text: Warn me if the cellar is more humid than 70% for two hours
    rule: {watch: {x: {device: Cellar, type: humidity}}, when: x > 70, for: 2h}
  - text: Tell me if a window is open while the bedroom is below 16 degrees
    rule: {watch: {x: {type: open, device: [Bedroom window, Kitchen window]}, y: {device: Bedroom, type: temperature}}, for_each: x, when: value and y < 16}
  - text: Tell me if the front door opens between 11pm and 6am
    rule: {watch: {x: {device: Front door, type: open}}, when: x and (now().hour >= 23 or now().hour < 6)}
  - text: Tell me if any battery is below 20%
    rule: {watch: {x: {type: battery}}, for_each: x, when: value < 20}
  - text: Tell me if the freezer rises by 5 degrees within an hour
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: "change(x, '1h') > 5"}
  - text: Tell me if the garage opens more than 5 times in an hour
    rule: {watch: {x: {device: Garage door, type: open}}, when: "times(x, true, '1h') > 5"}
  - text: Tell me if the fridge is 5 degrees warmer than usual
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: x > usual(x) + 5}
  - text: Tell me if the freezer hasn't reported for 3 hours
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: age(x) > hours(3)}
  - text: Tell me when the washer is done
    recipe: {id: finished, sensors: Washer}
  - text: Next time the mailbox opens, let me know
    rule: {watch: {x: {device: Mailbox, type: open}}, when: x, once: true}
  - text: The garage must not stay open for a quarter of an hour
    rule: {watch: {x: {device: Garage door, type: open}}, when: x, for: 15m}
  - text: Tell me if the back door is unlocked when we have all left
    recipe: {id: unlocked-away, sensors: Back door}
  - text: Remind me to descale the kettle 90 days after I last did it
    recipe: {id: chore, message: Descale the kettle., every: 90d}
  - text: I keep forgetting the garage, nag me after 20 minutes open
    rule: {watch: {x: {device: Garage door, type: open}}, when: x, for: 20m}
  - text: "Warn me about mould: bathroom over 70% for 3 hours"
    rule: {watch: {x: {device: Bathroom, type: humidity}}, when: x > 70, for: 3h}
  - text: Tell me if the freezer sensor stops working
    rule: {watch: {x: {device: Freezer, type: online}}, when: not x}
    recipe: {id: offline, sensors: Freezer}
tuning:
  - text: the kids never shut the front door. ping me if it's open 3 mins
    rule: {watch: {x: {device: Front door, type: open}}, when: x, for: 3m}
  - text: Lost a load of meat last year, so yell if the freezer goes over -12
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: x > -12}
  - text: I get headaches at work. Office CO2 past 1200 and I want a nudge.
    rule: {watch: {x: {device: Office, type: co2}}, when: x > 1200}
  - text: my tomatoes die under 5 degrees, watch the greenhouse pls
    rule: {watch: {x: {device: Greenhouse, type: temperature}}, when: x < 5}
  - text: heads up if the sump pump is chewing more than 0.5 kW for 10 min
    rule: {watch: {x: {device: Sump pump, type: power}}, when: x > 500, for: 10m}
  - text: lemme know when Anna gets home
    recipe: {id: arrives, sensors: Anna}
  - text: Any water anywhere, wake me up
    rule: {watch: {x: {type: leak}}, for_each: x, when: value}
  - text: The hall smoke detector is down
    rule: {watch: {x: {device: Hall smoke, type: online}}, when: not x}
    recipe: {id: offline, sensors: Hall smoke}
  - text: The fish need at least 23 degrees in the aquarium
    rule: {watch: {x: {device: Aquarium, type: temperature}}, when: x < 23}
  - text: Grandma lives alone. If nothing moves in the hall for 12 hours, tell me.
    rule: {watch: {x: {device: Hall motion, type: motion}}, when: not x, for: 12h}
  - text: porch light's been on for 4 hrs? tell me, it's a waste
    rule: {watch: {x: {device: Porch light, type: "on"}}, when: x, for: 4h}
  - text: Buzz me if the heater draws over 500 W with the bedroom window open
    rule: {watch: {x: {device: Heater, type: power}, y: {device: Bedroom window, type: open}}, when: x > 500 and y}
  - text: Remind me to put the bins out every Tuesday at 7pm
    recipe: {id: reminder, message: Put the bins out., schedule: every tuesday 19:00}
  - text: I'd hate to miss it when the basement averages above 65% humidity over 24 hours
    rule: {watch: {x: {device: Cellar, type: humidity}}, when: "avg(x, '24h') > 65"}
  - text: Garage still open after 10pm? Text me.
    rule: {watch: {x: {device: Garage door, type: open}}, when: x and now().hour >= 22}
  - text: let me know if the freezer is getting too warm
    recipe: {id: freezer, sensors: Freezer}
  - text: Sag Bescheid, wenn das Küchenfenster länger als zwanzig Minuten offen ist, sonst wird's kalt
    rule: {watch: {x: {device: Kitchen window, type: open}}, when: x, for: 20m}
  - text: Im Keller darf die Luftfeuchtigkeit nicht über 75 % steigen
    rule: {watch: {x: {device: Cellar, type: humidity}}, when: x > 75}
  - text: Le frigo déconne. Préviens-moi s'il dépasse 7,5 degrés.
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: x > 7.5}
  - text: oye, avísame cuando termine la lavadora
    recipe: {id: finished, sensors: Washer}
  - text: Geef een seintje als de voordeur opengaat terwijl er niemand thuis is
    recipe: {id: open-away, sensors: Front door}
  - text: 卧室温度低于16度的话提醒我一下
    rule: {watch: {x: {device: Bedroom, type: temperature}}, when: x < 16}
  - text: Avvisami se il garage resta aperto per mezz'ora
    rule: {watch: {x: {device: Garage door, type: open}}, when: x, for: 30m}
  - text: Tell me if there was smoke in the attic in the last 10 minutes
    rule: {watch: {x: {device: Attic smoke, type: smoke}}, when: x}
  - text: hot tub under 35 degrees, let me know
  - text: Shut the garage if I leave it open for 10 minutes
  - text: Tell me when the front door opens, unless it's just the dog walker
  - text: warn me if the temperature tops 30
  - text: What's a good name for a goldfish?
  - text: Dis-moi quand l'imprimante n'a plus de papier
  - text: We had a burst pipe once. Anything wet near the boiler and I want to know right away.
    rule: {watch: {x: {device: Boiler, type: leak}}, when: x}
  - text: yo, back door open 5+ minutes = message me
    rule: {watch: {x: {device: Back door, type: open}}, when: x, for: 5m}
  - text: The baby sleeps badly when it's hot, so flag it if the nursery climbs past 24
    rule: {watch: {x: {device: Nursery, type: temperature}}, when: x > 24}
  - text: My insulin is in the fridge. It must never get warmer than 46F.
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: x > 7.78}
  - text: gimme a shout once the laundry in the washer's finished
    recipe: {id: finished, sensors: Washer}
  - text: My guitars hate dry air, living room under 35% for a couple of hours is bad news
    rule: {watch: {x: {device: Living room, type: humidity}}, when: x < 35, for: 2h}
  - text: Did Ben leave the house? I'd like to hear when he does.
    recipe: {id: leaves, sensors: Ben}
  - text: sick of dead sensors, tell me when any battery dips under 15 percent
    rule: {watch: {x: {type: battery}}, for_each: x, when: value < 15}
  - text: Someone's creeping around the hall between 1am and 5am, I want to know about any movement then
    rule: {watch: {x: {device: Hall motion, type: motion}}, when: x and 1 <= now().hour < 5}
  - text: The aquarium is happiest from 24 to 27 °C. Complain otherwise.
    rule: {watch: {x: {device: Aquarium, type: temperature}}, when: x < 24 or x > 27}
  - text: holler if the attic smoke alarm drops offline
    rule: {watch: {x: {device: Attic smoke, type: online}}, when: not x}
    recipe: {id: offline, sensors: Attic smoke}
  - text: Bug me if the garage is open and nobody's home
    recipe: {id: open-away, sensors: Garage door}
  - text: If the greenhouse loses 6 degrees within 30 minutes something's broken, so tell me
    rule: {watch: {x: {device: Greenhouse, type: temperature}}, when: "change(x, '30m') < -6"}
  - text: I need to change the water filter every 60 days, counting from when I last did
    recipe: {id: chore, message: Change the water filter., every: 60d}
  - text: That old heater scares me. Over 2 kW for half an hour and I want an alert.
    rule: {watch: {x: {device: Heater, type: power}}, when: x > 2000, for: 30m}
  - text: don't let me leave any window open for more than 45 min, heating's expensive
    rule: {watch: {x: {type: open, device: [Bedroom window, Kitchen window]}}, for_each: x, when: value, for: 45m}
  - text: Der Gefrierschrank spinnt manchmal. Meld dich, wenn er wärmer als -15 Grad wird.
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: x > -15}
  - text: Im Büro wird's schnell stickig, ab 1300 ppm bitte melden
    rule: {watch: {x: {device: Office, type: co2}}, when: x > 1300}
  - text: Fais-moi signe si la porte du garage reste ouverte plus de dix minutes, j'oublie tout le temps
    rule: {watch: {x: {device: Garage door, type: open}}, when: x, for: 10m}
  - text: No quiero moho. Avísame si el baño pasa del 80% de humedad durante una hora.
    rule: {watch: {x: {device: Bathroom, type: humidity}}, when: x > 80, for: 1h}
  - text: Laat even weten als het in de woonkamer kouder wordt dan 17 graden
    rule: {watch: {x: {device: Living room, type: temperature}}, when: x < 17}
  - text: Me avisa se tiver vazamento na pia da cozinha
    rule: {watch: {x: {device: Kitchen sink, type: leak}}, when: x}
  - text: 前门开着超过五分钟就告诉我
    rule: {watch: {x: {device: Front door, type: open}}, when: x, for: 5m}
  - text: Säg till om sovrummet blir varmare än 26 grader
    rule: {watch: {x: {device: Bedroom, type: temperature}}, when: x > 26}
  - text: ping me if the wine cooler goes above 14
  - text: Crank up the heater whenever the bedroom's under 17
  - text: Let me know if the nursery is over 23 while the baby's asleep
  - text: is the car charged yet? tell me when it is
  - text: Tell me when the cellar gets colder than the greenhouse
  - text: Sag mir, wenn der Hund zu lange im Garten ist
  - text: The cat keeps sneaking out. Kitchen window open for 8 minutes, give me a poke.
    rule: {watch: {x: {device: Kitchen window, type: open}}, when: x, for: 8m}
  - text: ugh, the ice cream melted again. freezer above -10 for 20 mins and I wanna hear about it
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: x > -10, for: 20m}
  - text: That trap under the kitchen sink is dodgy, so scream if it leaks
    rule: {watch: {x: {device: Kitchen sink, type: leak}}, when: x}
  - text: Ben's cycling back in the dark. Drop me a line when he gets home.
    recipe: {id: arrives, sensors: Ben}
  - text: I'm wrapping her present, so tip me off when Anna leaves
    recipe: {id: leaves, sensors: Anna}
  - text: We're hopeless with keys. Back door unlocked and nobody home? Tell me.
    recipe: {id: unlocked-away, sensors: Back door}
  - text: nag me if the back door sits unlocked for 25 minutes
    rule: {watch: {x: {device: Back door, type: unlocked}}, when: x, for: 25m}
  - text: The cooker hood needs degreasing every 45 days after the last time, and I always forget
    recipe: {id: chore, message: Degrease the cooker hood., every: 45d}
  - text: Mum's plants need watering, remind me every Sunday at 9am
    recipe: {id: reminder, message: Water Mum's plants., schedule: every sunday 09:00}
  - text: My blog keeps falling over. Tell me if https://blog.example.org is down.
    recipe: {id: site-down, url: "https://blog.example.org"}
  - text: The seedlings cook above 95F, so keep an eye on the greenhouse for me
    rule: {watch: {x: {device: Greenhouse, type: temperature}}, when: x > 35}
  - text: Our books are stored in the cellar. Its humidity has to stay under 68%.
    rule: {watch: {x: {device: Cellar, type: humidity}}, when: x > 68}
  - text: if the sump pump pulls 900+ watts it's prob clogged, lmk
    rule: {watch: {x: {device: Sump pump, type: power}}, when: x > 900}
  - text: Teenagers! I want to know if the back door opens between midnight and 4am.
    rule: {watch: {x: {device: Back door, type: open}}, when: x and now().hour < 4}
  - text: I don't trust that fridge thermometer, warn me when it's been silent for 6 hours
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: age(x) > hours(6)}
  - text: No point heating the street. Ping me if the kitchen window is open while the living room is under 18.
    rule: {watch: {x: {device: Kitchen window, type: open}, y: {device: Living room, type: temperature}}, when: x and y < 18}
  - text: Das Baby friert so leicht. Gib Bescheid, wenn es im Kinderzimmer unter 17 Grad hat.
    rule: {watch: {x: {device: Nursery, type: temperature}}, when: x < 17}
  - text: Sag mal Bescheid, wenn die Haustür eine Viertelstunde offen steht
    rule: {watch: {x: {device: Front door, type: open}}, when: x, for: 15m}
  - text: J'ai la tête qui tourne au bureau, préviens-moi si le CO2 y dépasse 1100 ppm
    rule: {watch: {x: {device: Office, type: co2}}, when: x > 1100}
  - text: Estoy esperando una carta. Avísame cuando se abra el buzón.
    rule: {watch: {x: {device: Mailbox, type: open}}, when: x}
  - text: Fammi sapere se l'acquario supera i 28 gradi, i pesci soffrono
    rule: {watch: {x: {device: Aquarium, type: temperature}}, when: x > 28}
  - text: Stuur me een berichtje als de wasmachine klaar is, anders gaat het stinken
    recipe: {id: finished, sensors: Washer}
  - text: Daj znać, jeśli wilgotność w łazience przekroczy 85%
    rule: {watch: {x: {device: Bathroom, type: humidity}}, when: x > 85}
  - text: 冷蔵庫が8度を超えたら教えてね
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: x > 8}
  - text: gimme a heads up when the sauna hits 80
  - text: Kill the porch light at 11pm, it bugs the neighbours
  - text: Tell me if the bedroom goes over 25 when my mother-in-law is staying
  - text: Warn me if the office is more humid than the bathroom
  - text: How much did the heater cost me last month?
  - text: Avísame si la piscina pierde agua
  - text: Bikes got nicked next door. Garage open longer than 12 minutes, I want a ping.
    rule: {watch: {x: {device: Garage door, type: open}}, when: x, for: 12m}
  - text: milk went off AGAIN. can you warn me when the fridge creeps over 6 degrees for 40 min
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: x > 6, for: 40m}
  - text: The plumber reckons the boiler might start leaking. Tell me the second it does.
    rule: {watch: {x: {device: Boiler, type: leak}}, when: x}
  - text: Dinner's nearly ready, so give us a shout when Anna comes home
    recipe: {id: arrives, sensors: Anna}
  - text: I sleep terribly in the heat. The bedroom shouldn't go above 23.
    rule: {watch: {x: {device: Bedroom, type: temperature}}, when: x > 23}
  - text: we're off to Spain soon - any motion in the hall while we're away, alert me
    recipe: {id: motion-away, sensors: Hall motion}
  - text: Flea drops for the cat are due 30 days after I last gave them, pls remind me
    recipe: {id: chore, message: Give the cat its flea drops., every: 30d}
  - text: Nudge me every Thursday at 8pm to take the recycling out
    recipe: {id: reminder, message: Take the recycling out., schedule: every thursday 20:00}
  - text: Customers moan before I notice. Let me know when https://shop.example.com goes down.
    recipe: {id: site-down, url: "https://shop.example.com"}
  - text: my orchids sulk when the greenhouse humidity falls under 50%, so flag that
    rule: {watch: {x: {device: Greenhouse, type: humidity}}, when: x < 50}
  - text: Nursery below 61F? Wake me, she kicks her blanket off.
    rule: {watch: {x: {device: Nursery, type: temperature}}, when: x < 16.11}
  - text: Electricity costs a bomb. If the heater's pulling more than 1.5 kW for two hours, tell me off.
    rule: {watch: {x: {device: Heater, type: power}}, when: x > 1500, for: 2h}
  - text: Dad sleepwalks. I need to know if the front door is opened between 1am and 6am.
    rule: {watch: {x: {device: Front door, type: open}}, when: x and 1 <= now().hour < 6}
  - text: lmk if the aquarium thermometer goes offline, the snails keep knocking it
    rule: {watch: {x: {device: Aquarium, type: online}}, when: not x}
    recipe: {id: offline, sensors: Aquarium}
  - text: Warn me when the bedroom window is open and the bedroom has dropped below 15 degrees
    rule: {watch: {x: {device: Bedroom window, type: open}, y: {device: Bedroom, type: temperature}}, when: x and y < 15}
  - text: I always leave the wet clothes in there. Poke me when the washing machine has finished.
    recipe: {id: finished, sensors: Washer}
  - text: Wir lagern Kartoffeln im Keller. Sag Bescheid, wenn es dort kälter als 4 Grad wird.
    rule: {watch: {x: {device: Cellar, type: temperature}}, when: x < 4}
  - text: Préviens-moi si la fenêtre de la cuisine reste ouverte 25 minutes, le chat se sauve
    rule: {watch: {x: {device: Kitchen window, type: open}}, when: x, for: 25m}
  - text: Oye, si el congelador sube de -14 grados mándame un aviso, que está lleno de pescado
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: x > -14}
  - text: Waarschuw me als de achterdeur tien minuten open blijft staan
    rule: {watch: {x: {device: Back door, type: open}}, when: x, for: 10m}
  - text: Se c'è fumo in soffitta avvisami subito
    rule: {watch: {x: {device: Attic smoke, type: smoke}}, when: x}
  - text: Me avise se a umidade do banheiro passar de 90%, o teto está mofando
    rule: {watch: {x: {device: Bathroom, type: humidity}}, when: x > 90}
  - text: 办公室二氧化碳超过1500ppm就提醒我开窗
    rule: {watch: {x: {device: Office, type: co2}}, when: x > 1500}
  - text: Hör av dig när brevlådan öppnas, jag väntar på ett paket
    rule: {watch: {x: {device: Mailbox, type: open}}, when: x}
  - text: Is it going to be cheaper to run the washer tonight?
  - text: shout if there's smoke in the workshop
  - text: Let me know whenever the nursery ends up chillier than our bedroom
  - text: Pop the heater on for me if the office drops to 16
  - text: Ping me if the back door opens, but only when the cleaner isn't here
  - text: Sag mir Bescheid, wenn die Regentonne voll ist
held_out:
  - text: Flies everywhere. Back door open for 6 minutes? Give me a buzz.
    rule: {watch: {x: {device: Back door, type: open}}, when: x, for: 6m}
  - text: Sag Bescheid, wenn das Aquarium unter 22 Grad fällt
    rule: {watch: {x: {device: Aquarium, type: temperature}}, when: x < 22}
  - text: tell me if the shed door gets opened
  - text: I keep breast milk in the freezer, so it must stay colder than -16
    rule: {watch: {x: {device: Freezer, type: temperature}}, when: x > -16}
  - text: Ben took the car. Message me once he's back home.
    recipe: {id: arrives, sensors: Ben}
  - text: the wine labels are peeling, warn me when cellar humidity tops 78%
    rule: {watch: {x: {device: Cellar, type: humidity}}, when: x > 78}
  - text: Avísame si la puerta del garaje sigue abierta 20 minutos
    rule: {watch: {x: {device: Garage door, type: open}}, when: x, for: 20m}
  - text: Why was the office so stuffy yesterday?
  - text: Remind me every Monday at 7am to pack the gym bag
    recipe: {id: reminder, message: Pack the gym bag., schedule: every monday 07:00}
  - text: We store old papers up there, so any smoke in the attic and I need to know
    rule: {watch: {x: {device: Attic smoke, type: smoke}}, when: x}
  - text: Dis-moi quand le lave-linge a fini, je suis au jardin
    recipe: {id: finished, sensors: Washer}
  - text: porch light on for more than 3 hours is just daft, ping me
    rule: {watch: {x: {device: Porch light, type: "on"}}, when: x, for: 3h}
  - text: Alert me if the living room goes below 17 on days I work from home
  - text: Foxes, probably. Let me know if the garage opens between 2am and 5am.
    rule: {watch: {x: {device: Garage door, type: open}}, when: x and 2 <= now().hour < 5}
  - text: Laat het me weten als de koelkast boven de 7 graden komt
    rule: {watch: {x: {device: Fridge, type: temperature}}, when: x > 7}
  - text: I get drowsy in meetings, nudge me when office CO2 is over 1000 ppm for 10 mins
    rule: {watch: {x: {device: Office, type: co2}}, when: x > 1000, for: 10m}
  - text: The mattress wants turning 120 days after I last turned it, remind me
    recipe: {id: chore, message: Turn the mattress., every: 120d}
  - text: Have the porch light come on when the front door opens
  - text: 婴儿房温度超过26度就通知我
    rule: {watch: {x: {device: Nursery, type: temperature}}, when: x > 26}
  - text: Had a flood in March. Yell if there's water under the kitchen sink.
    rule: {watch: {x: {device: Kitchen sink, type: leak}}, when: x}
  - text: greenhouse under 38F and my chillies are toast, wake me
    rule: {watch: {x: {device: Greenhouse, type: temperature}}, when: x < 3.33}
  - text: Avvisami se l'umidità in bagno supera l'85% per 2 ore
    rule: {watch: {x: {device: Bathroom, type: humidity}}, when: x > 85, for: 2h}
  - text: Préviens-moi si le lave-vaisselle fuit
  - text: Tell me if the kitchen window's open when nobody's in
    recipe: {id: open-away, sensors: Kitchen window}
  - text: sump pump drawing over 400 W for 15 minutes means it's stuck on, shout
    rule: {watch: {x: {device: Sump pump, type: power}}, when: x > 400, for: 15m}
  - text: Me avisa quando a porta da frente abrir
    rule: {watch: {x: {device: Front door, type: open}}, when: x}
  - text: our club site https://club.example.net is flaky, let me know if it's down
    recipe: {id: site-down, url: "https://club.example.net"}
  - text: Ping me if the heater is using twice as much as the washer
  - text: Säg till om det blir kallare än 16 grader i sovrummet
    rule: {watch: {x: {device: Bedroom, type: temperature}}, when: x < 16}
  - text: I hate surprises, so warn me when any battery gets down to under 10%
    rule: {watch: {x: {type: battery}}, for_each: x, when: value < 10}
