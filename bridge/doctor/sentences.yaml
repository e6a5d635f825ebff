# An invented home, and what its owner might ask for. The sentences and their rules are model-labelled.
# A sentence without a `rule` must be refused. A watch is `device/type`; one with `*` is the rule's `for_each`.
# `held_out` is a third that no tuning has seen. Never change the code or the word lists to suit it.
devices:
  Freezer: [temperature, battery]
  Fridge: [temperature, battery]
  Nursery: [temperature, humidity, battery]
  Bedroom: [temperature, humidity, battery]
  Living room: [temperature, humidity]
  Bathroom: [temperature, humidity]
  Cellar: [temperature, humidity]
  Office: [temperature, humidity, co2]
  Greenhouse: [temperature, humidity]
  Aquarium: [temperature]
  Schuur: [temperature]
  Garage door: [open, battery]
  Front door: [open, battery]
  Back door: [open]
  Mailbox: [open]
  Bedroom window: [open]
  Kitchen window: [open]
  Kitchen sink: [leak, battery]
  Boiler: [leak]
  Hall smoke: [smoke]
  Attic smoke: [smoke]
  Hall motion: [motion]
  Washer: [power]
  Heater: [power]
  Sump pump: [power]
tuning:
  - text: "Ping me when the basement humidity has been over 70% for two hours"
    rule: {watch: {x: Cellar/humidity}, when: x > 70, for: 2h}
  - text: "I want to hear about any water leak immediately"
    rule: {watch: {x: '*/leak'}, when: value}
  - text: "warn me if a battery drops under 20 percent"
    rule: {watch: {x: '*/battery'}, when: value < 20}
  - text: "if the bedroom window is open and it's colder than 16 in the bedroom, tell me"
    rule: {watch: {x: Bedroom window/open, y: Bedroom/temperature}, when: x and y < 16}
  - text: "alert me if the living room temprature falls by more than 3 degrees in half an hour"
    rule: {watch: {x: Living room/temperature}, when: 'change(x, ''30m'') < -3'}
  - text: "No window should be left open longer than an hour and a half"
    rule: {watch: {x: '*window/open'}, when: value, for: 90m}
  - text: "tell me if the heater pulls more than 2 kW"
    rule: {watch: {x: Heater/power}, when: x > 2000}
  - text: "Give me a shout when a sensor goes offline"
    rule: {watch: {x: '*/online'}, when: not value}
  - text: "greenhouse below 4C -> notify me"
    rule: {watch: {x: Greenhouse/temperature}, when: x < 4}
  - text: "Tell me if the back door is opened more than 5 times in an hour"
    rule: {watch: {x: Back door/open}, when: 'times(x, true, ''1h'') > 5'}
  - text: "The sump pump shouldn't draw over 100 watts for longer than ten minutes straight"
    rule: {watch: {x: Sump pump/power}, when: x > 100, for: 10m}
  - text: "Send me a push notification if the garage is still open after 10pm"
    rule: {watch: {x: Garage door/open}, when: x and now().hour >= 22}
  - text: "the bathroom shouldn't be more humid than 80% for over 45 minutes"
    rule: {watch: {x: Bathroom/humidity}, when: x > 80, for: 45m}
  - text: "Warn me when the office is hotter than twenty-eight degrees on weekdays"
    rule: {watch: {x: Office/temperature}, when: x > 28 and now().weekday() < 5}
  - text: "Is the fridge above 8 degrees? Tell me if so."
    rule: {watch: {x: Fridge/temperature}, when: x > 8}
  - text: "Next time the mailbox is opened, let me know"
    rule: {watch: {x: Mailbox/open}, when: x, once: true}
  - text: "I'd like a warning when batteries are getting low"
    rule: {watch: {x: '*/battery_low'}, when: value}
  - text: "The temperature in my bedroom should never be lower than 60 Fahrenheit."
    rule: {watch: {x: Bedroom/temperature}, when: x < 15.56}
  - text: "Shout if water shows up under the kitchen sink"
    rule: {watch: {x: Kitchen sink/leak}, when: x}
  - text: "Sag mir Bescheid, wenn das Garagentor länger als zwanzig Minuten offen steht"
    rule: {watch: {x: Garage door/open}, when: x, for: 20m}
  - text: "Im Keller darf die Luftfeuchtigkeit nicht über 75 % steigen"
    rule: {watch: {x: Cellar/humidity}, when: x > 75}
  - text: "Gefrierschrank wärmer als -12,5 Grad: bitte melden"
    rule: {watch: {x: Freezer/temperature}, when: x > -12.5}
  - text: "Ich möchte eine Nachricht bekommen, wenn die Waschmaschine fertig ist"
    rule: {watch: {x: Washer/power}, when: x < 5, arm_when: x > 100, for: 10m}
  - text: "warn mich wenn es im kinderzimmer eine halbe stunde lang kälter als 17 grad ist"
    rule: {watch: {x: Nursery/temperature}, when: x < 17, for: 30m}
  - text: "Préviens-moi si le congélateur dépasse -10 °C pendant une demi-heure"
    rule: {watch: {x: Freezer/temperature}, when: x > -10, for: 30m}
  - text: "La porte du garage ne doit jamais rester ouverte plus de 5 minutes"
    rule: {watch: {x: Garage door/open}, when: x, for: 5m}
  - text: "je veux etre alerte en cas de fuite d'eau"
    rule: {watch: {x: '*/leak'}, when: value}
  - text: "Avísame si la nevera pasa de 7 grados"
    rule: {watch: {x: Fridge/temperature}, when: x > 7}
  - text: "车库门开着超过十分钟就提醒我"
    rule: {watch: {x: Garage door/open}, when: x, for: 10m}
  - text: "卧室温度不能低于16度"
    rule: {watch: {x: Bedroom/temperature}, when: x < 16}
  - text: "Waarschuw me als de vriezer warmer is dan -14 graden"
    rule: {watch: {x: Freezer/temperature}, when: x > -14}
  - text: "De voordeur mag niet langer dan 3 minuten open staan"
    rule: {watch: {x: Front door/open}, when: x, for: 3m}
  - text: "Laat het me weten als het in de schuur kouder wordt dan 2 graden"
    rule: {watch: {x: Schuur/temperature}, when: x < 2}
  - text: "La porta del garage non deve restare aperta per più di 25 minuti"
    rule: {watch: {x: Garage door/open}, when: x, for: 25m}
  - text: "Me avise se a geladeira ficar acima de 9 graus por 20 minutos"
    rule: {watch: {x: Fridge/temperature}, when: x > 9, for: 20m}
  - text: "Säg till om det är kallare än 15 grader i sovrummet"
    rule: {watch: {x: Bedroom/temperature}, when: x < 15}
  - text: "Powiadom mnie, gdy temperatura w salonie przekroczy 27 stopni"
    rule: {watch: {x: Living room/temperature}, when: x > 27}
  - text: "冷凍庫の温度が-10度を超えたら教えて"
    rule: {watch: {x: Freezer/temperature}, when: x > -10}
  - text: "Сообщи мне, если дверь гаража открыта дольше 30 минут"
    rule: {watch: {x: Garage door/open}, when: x, for: 30m}
  - text: "Tell me if the front door opens while we're away"
  - text: "The lawn mower should never run over the cat"
  - text: "Turn on the heater when the bedroom is below 17"
  - text: "Warn me if the pool gets colder than 20 degrees"
  - text: "The bedroom window should be closed when it rains"
  - text: "Remind me to water the plants every Sunday"
  - text: "Alert me if the garage is open for 10 minutes unless I'm working in there"
  - text: "Mach das Garagentor zu, wenn es 10 Minuten offen ist"
  - text: "Préviens-moi si la cave dépasse 70 % d'humidité quand le déshumidificateur est éteint"
  - text: "Avísame cuando llegue el cartero"
  - text: "下雨的时候提醒我关窗"
  - text: "Waarschuw me als de achterdeur open is terwijl de kinderen slapen"
  - text: "Avvisami se il vino in cantina sta finendo"
  - text: "Let me know when the freezer has been warmer than minus 10 for half an hour"
    rule: {watch: {x: Freezer/temperature}, when: x > -10, for: 30m}
  - text: "CO2 in the office over 1400 ppm is too much, tell me"
    rule: {watch: {x: Office/co2}, when: x > 1400}
  - text: "I don't want the greenhouse to drop under 3 degrees"
    rule: {watch: {x: Greenhouse/temperature}, when: x < 3}
  - text: "Front door left open for 5 min -> alert"
    rule: {watch: {x: Front door/open}, when: x, for: 5m}
  - text: "The aquarium has to stay within 24-27 °C"
    rule: {watch: {x: Aquarium/temperature}, when: x < 24 or x > 27}
  - text: "Wake me up if the smoke alarm in the attic goes off"
    rule: {watch: {x: Attic smoke/smoke}, when: x}
  - text: "Notify me if the boiler starts leaking"
    rule: {watch: {x: Boiler/leak}, when: x}
  - text: "If there's movement in the hall between 1am and 5am I want to know"
    rule: {watch: {x: Hall motion/motion}, when: x and 1 <= now().hour < 5}
  - text: "Make sure the nursery never gets above 75F"
    rule: {watch: {x: Nursery/temperature}, when: x > 23.89}
  - text: "Tell me when the heater is using more than 500 W while the bedroom window is open"
    rule: {watch: {x: Heater/power, y: Bedroom window/open}, when: x > 500 and y}
  - text: "Humidity in the nursery below 30 percent for 3 hours is worth a message"
    rule: {watch: {x: Nursery/humidity}, when: x < 30, for: 3h}
  - text: "Keep an eye on the fridge and warn me above 7.5°"
    rule: {watch: {x: Fridge/temperature}, when: x > 7.5}
  - text: "Remind me to close the kitchen window after 40 minutes"
    rule: {watch: {x: Kitchen window/open}, when: x, for: 40m}
  - text: "Did anyone leave the back door open for over ten minutes?"
    rule: {watch: {x: Back door/open}, when: x, for: 10m}
  - text: "Warn me once the garage door sensor battery is under 15%"
    rule: {watch: {x: Garage door/battery}, when: x < 15}
  - text: "The living room ought to be at least 18 degrees"
    rule: {watch: {x: Living room/temperature}, when: x < 18}
  - text: "Die Haustür soll nicht länger als drei Minuten offen sein"
    rule: {watch: {x: Front door/open}, when: x, for: 3m}
  - text: "Warne mich, sobald es im Gewächshaus kälter als 2 Grad wird"
    rule: {watch: {x: Greenhouse/temperature}, when: x < 2}
  - text: "Préviens-moi si le congélateur dépasse -15 degrés pendant 20 minutes"
    rule: {watch: {x: Freezer/temperature}, when: x > -15, for: 20m}
  - text: "Avísame si la humedad del baño pasa del 85% durante una hora"
    rule: {watch: {x: Bathroom/humidity}, when: x > 85, for: 1h}
  - text: "冰箱温度超过8度就告诉我"
    rule: {watch: {x: Fridge/temperature}, when: x > 8}
  - text: "Avvisami se la porta del garage resta aperta per più di 10 minuti"
    rule: {watch: {x: Garage door/open}, when: x, for: 10m}
  - text: "Tell me if the cellar is colder than the greenhouse"
  - text: "Warn me when the front door opens unless it's the cleaner"
  - text: "Tell me if the heater is above 100 W while it's sunny"
  - text: "Let me know if the washer uses more than 2 kWh in a day"
  - text: "Alert me if the cat has been out all night"
  - text: "Tell me if the back door is unlocked after 11pm"
  - text: "Turn off the heater when the bedroom is over 22"
  - text: "Sag mir, wenn das Küchenfenster offen ist und es regnet"
held_out:
  - text: "The garage must not stay open for a quarter of an hour"
    rule: {watch: {x: Garage door/open}, when: x, for: 15m}
  - text: "let me know if the freezer gets warmer than minus 15"
    rule: {watch: {x: Freezer/temperature}, when: x > -15}
  - text: "Our fridge should never go above 45F"
    rule: {watch: {x: Fridge/temperature}, when: x > 7.22}
  - text: "nursery should stay between 18 and 22 degrees"
    rule: {watch: {x: Nursery/temperature}, when: x < 18 or x > 22}
  - text: "Tell me if the front door opens between 11pm and 6am"
    rule: {watch: {x: Front door/open}, when: x and (now().hour >= 23 or now().hour < 6)}
  - text: "Just this once, tell me when the washing machine is done"
    rule: {watch: {x: Washer/power}, when: x < 5, arm_when: x > 100, for: 10m, once: true}
  - text: "The office CO2 shouldnt be over 1,200 ppm for more than 20 mins"
    rule: {watch: {x: Office/co2}, when: x > 1200, for: 20m}
  - text: "Notify me if there's been no motion in the hallway for 12 hours"
    rule: {watch: {x: Hall motion/motion}, when: not x, for: 12h}
  - text: "Let me know if the cellar averages over 65% humidity over 24 hours"
    rule: {watch: {x: Cellar/humidity}, when: 'avg(x, ''24h'') > 65'}
  - text: "My smart smoke detectors should always alert me if there is smoke."
    rule: {watch: {x: '*/smoke'}, when: value}
  - text: "Keep an eye on the aquarium and warn me if it strays outside 24-27°C"
    rule: {watch: {x: Aquarium/temperature}, when: x < 24 or x > 27}
  - text: "can u tell me when the garage door's been open 10 min pls"
    rule: {watch: {x: Garage door/open}, when: x, for: 10m}
  - text: "If the freezer creeps above 10 °F for 30 minutes I need to know about it"
    rule: {watch: {x: Freezer/temperature}, when: x > -12.22, for: 30m}
  - text: "tell me if either the front door or the back door is open"
    rule: {watch: {x: Front door/open, y: Back door/open}, when: x or y}
  - text: "Let me know if the garage has been open for more than 2 hours in total today"
    rule: {watch: {x: Garage door/open}, when: 'time_in(x, true, ''today'') > hours(2)'}
  - text: "La humedad del baño tiene que estar entre 40 y 70 %"
    rule: {watch: {x: Bathroom/humidity}, when: x < 40 or x > 70}
  - text: "dime si la puerta trasera lleva abierta mas de media hora"
    rule: {watch: {x: Back door/open}, when: x, for: 30m}
  - text: "如果办公室的二氧化碳高于1000ppm，请通知我"
    rule: {watch: {x: Office/co2}, when: x > 1000}
  - text: "Avvisami se l'umidità in cantina supera il 72%"
    rule: {watch: {x: Cellar/humidity}, when: x > 72}
  - text: "let me know if the freezer is too warm"
  - text: "The front door should always be locked"
  - text: "Tell me if the guest bedroom goes above 26"
  - text: "In winter the living room should not drop below 19"
  - text: "Tell me if the fridge humidity is over 60%"
  - text: "My oven should never be left on for more than 3 hours"
  - text: "Sag mir Bescheid, wenn die Haustür aufgeht und niemand daheim ist"
  - text: "Could you warn me if the bedroom goes above 24.5 for 20 minutes?"
    rule: {watch: {x: Bedroom/temperature}, when: x > 24.5, for: 20m}
  - text: "The mailbox flap has been open for an hour: tell me"
    rule: {watch: {x: Mailbox/open}, when: x, for: 1h}
  - text: "I worry about the cellar. Alert me at 80% humidity or more."
    rule: {watch: {x: Cellar/humidity}, when: x >= 80}
  - text: "No battery should ever be under ten percent"
    rule: {watch: {x: '*/battery'}, when: value < 10}
  - text: "Let me know whenever the sump pump pulls over 0.4 kW"
    rule: {watch: {x: Sump pump/power}, when: x > 400}
  - text: "Office air: warn me from 1500 ppm"
    rule: {watch: {x: Office/co2}, when: x >= 1500}
  - text: "Tell me if the kitchen window and the back door are both open"
    rule: {watch: {x: Kitchen window/open, y: Back door/open}, when: x and y}
  - text: "The fridge is meant to stay under 45 °F"
    rule: {watch: {x: Fridge/temperature}, when: x > 7.22}
  - text: "Gib mir Bescheid, falls das Aquarium unter 23 Grad fällt"
    rule: {watch: {x: Aquarium/temperature}, when: x < 23}
  - text: "Alerte-moi si la porte du garage reste ouverte plus d'une heure"
    rule: {watch: {x: Garage door/open}, when: x, for: 1h}
  - text: "Waarschuw me als de vriezer warmer is dan -14 graden"
    rule: {watch: {x: Freezer/temperature}, when: x > -14}
  - text: "Tell me if the nursery is above 24 while the baby is napping"
  - text: "Warn me when the printer runs out of paper"
  - text: "Let me know if the greenhouse is below 5 after the first of March"
  - text: "Dime si la puerta principal se abre cuando no hay nadie en casa"
